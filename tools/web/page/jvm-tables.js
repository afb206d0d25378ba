// A JVM's histogram, flags, properties and MBeans.
import {ask} from './api.js';
import {mayControl, needsControl} from './cluster.js';
import {arrange, button, fill, h, loading, refresh, table} from './dom.js';
import {href, remember} from './route.js';
import {cell, gaps} from './rows.js';
import {amount, clock, compareText, get, numberOf, okRows, text} from './values.js';

const CLASSES_ASKED = 1000;
const CLASSES_SHOWN = 100;
const PATTERN_AT_FIRST = 'java.lang:*';

/**
 * The page's head has told of a JVM that is not attached.
 * @param {Answer} answer
 */
export function agentGaps(answer) {
	const rows = answer.rows || [];
	return rows.length && rows.every((row) => row.status === 'not_attached')
		? h('p', 'faint', 'This needs the agent.')
		: gaps(answer);
}

/**
 * @param {URLSearchParams} query
 * @param {string} placeholder
 * @param {() => void} onChange
 */
function filterBox(query, placeholder, onChange) {
	const box = h('input', {
		type: 'search',
		'aria-label': 'Filter',
		placeholder,
		value: query.get('q'),
		input() {
			remember({q: box.value});
			onChange();
		},
	});
	return {box, admits: (/** @type {string} */ words) => words.toLowerCase().includes(box.value.toLowerCase())};
}

/** @type {Record<string, string>} */
const PRIMITIVES = {Z: 'boolean', B: 'byte', C: 'char', S: 'short', I: 'int', J: 'long', F: 'float', D: 'double'};

/** @param {string} name "[B" gives "byte[]" */
function sourceName(name) {
	const [, brackets, element, primitive] = /^(\[+)(?:L(.*);|([A-Z]))$/.exec(name) || [];
	return brackets ? (element || PRIMITIVES[primitive]) + '[]'.repeat(brackets.length) : name;
}

/** @type {Map<string, {time: number, answer: Answer, before: Map<string, number> | null}>} the last of each JVM */
const histograms = new Map();

/**
 * @param {HTMLElement} area
 * @param {string} token
 * @param {URLSearchParams} query
 * @returns {View}
 */
export function showHistogram(area, token, query) {
	const result = h('div', 'stack');
	/** @param {Row} row */
	const bytesOf = (row) => numberOf(get(row, 'bytes')) || 0;
	const show = () => {
		const last = histograms.get(token);
		if (!last) {
			fill(
				result,
				h('p', 'faint', 'Counting runs a full collection, which pauses the JVM. Count twice to see what grows.'),
			);
			return;
		}
		const {before} = last;
		const all = okRows(last.answer, 'jvm_get_histogram');
		const rows = all.filter((row) => filter.admits(sourceName(text(row, 'class')))).slice(0, CLASSES_SHOWN);
		fill(
			result,
			gaps(last.answer),
			all.length > 0 && [
				h(
					'p',
					'faint',
					`Counted at ${clock(last.time)}. These are ${rows.length} of its ${all.length} largest classes.`,
				),
				table(
					['class', '#instances', '#bytes', ...(before ? ['#growth'] : []), ''],
					rows.map((row) => {
						const bar = h('div', 'bar');
						const former = before && before.get(text(row, 'class'));
						const growth = former ? bytesOf(row) - former : null;
						bar.style.width = `${(100 * bytesOf(row)) / bytesOf(all[0])}%`;
						return [
							h('code', '', sourceName(text(row, 'class'))),
							amount(numberOf(get(row, 'instances')), 'count'),
							text(row, 'bytes'),
							...(before ? [`${growth && growth > 0 ? '+' : ''}${amount(growth, 'size')}`] : []),
							bar,
						];
					}),
				),
			],
		);
	};
	const count = async () => {
		const last = histograms.get(token);
		const former = last ? okRows(last.answer, 'jvm_get_histogram') : [];
		fill(result, loading());
		const answer = await ask(`:jvm_get_histogram([${token}], ${CLASSES_ASKED})`);
		if (former.length && !okRows(answer, 'jvm_get_histogram').length) {
			fill(result, agentGaps(answer));
			return;
		}
		histograms.set(token, {
			time: Date.now(),
			answer,
			before: former.length ? new Map(former.map((row) => [text(row, 'class'), bytesOf(row)])) : null,
		});
		show();
	};
	const filter = filterBox(query, 'Filter by class', show);
	fill(
		area,
		mayControl()
			? h(
					'section',
					'card',
					h('div', 'line', button('Count objects', count, {id: 'count', class: 'main'}), filter.box),
					result,
				)
			: needsControl('A histogram'),
	);
	show();
	return {title: ''};
}

/**
 * @param {HTMLElement} area
 * @param {string} token
 * @param {URLSearchParams} query
 * @returns {View}
 */
export function showSettings(area, token, query) {
	const result = h('div', 'stack', loading());
	/** @type {Answer | null} */
	let answer = null;
	/**
	 * @param {string} heading
	 * @param {Row[]} all
	 */
	const card = (heading, all) => {
		const rows = all
			.filter((row) => filter.admits(`${text(row, 'name')} ${text(row, 'value')}`))
			.sort((a, b) => compareText(text(a, 'name'), text(b, 'name')));
		return h(
			'section',
			'card',
			h('h2', '', heading),
			!rows.length
				? h('p', 'faint', 'None matches.')
				: table(
						['=name', 'value'],
						rows.map((row) => [
							[text(row, 'name'), get(row, 'writable') === true && [' ', h('span', 'tag faint', 'writable')]],
							h('code', '', text(row, 'value')),
						]),
					),
		);
	};
	const show = () =>
		answer &&
		fill(
			result,
			agentGaps(answer),
			(answer.rows || []).some((row) => row.status === 'ok') &&
				h(
					'div',
					'halves',
					card(
						'Flags',
						okRows(answer, 'jvm_get_flags').filter((row) => defaults.checked || get(row, 'changed')),
					),
					card('System properties, with secrets masked', okRows(answer, 'jvm_get_properties')),
				),
		);
	const filter = filterBox(query, 'Filter by name or value', show);
	const defaults = h('input', {
		type: 'checkbox',
		checked: query.has('all'),
		change() {
			remember({all: defaults.checked ? '1' : ''});
			show();
		},
	});
	fill(area, h('div', 'line', filter.box, h('label', '', defaults, ' Flags that have their defaults too')), result);
	return {
		title: '',
		feeds: {
			[`settings/${token}`](/** @type {Answer} */ latest) {
				answer = latest;
				show();
			},
		},
	};
}

/**
 * @param {HTMLElement} area
 * @param {string} token
 * @param {URLSearchParams} query
 * @returns {View}
 */
export function showMBeans(area, token, query) {
	const pattern = h('input', {
		type: 'search',
		'aria-label': 'ObjectName pattern',
		value: query.get('pattern') || PATTERN_AT_FIRST,
		spellcheck: 'false',
	});
	const notes = h('div', 'stack', loading());
	const list = h('div', 'beans');
	/** @type {Map<string, HTMLDetailsElement>} */
	let items = new Map();
	/**
	 * @param {string} name
	 * @param {Row[]} rows
	 */
	const item = (name, rows) => {
		/** @type {HTMLDetailsElement} */
		const details =
			items.get(name) ||
			h(
				'details',
				{open: name === query.get('bean')},
				h('summary', {click: () => remember({bean: details.open ? '' : name})}, h('code', '', name)),
				table(['=attribute', 'value'], []),
			);
		const body = /** @type {HTMLTableSectionElement} */ (details.querySelector('tbody'));
		const show = () =>
			details.open &&
			rows.forEach((row, index) => {
				const line = body.rows[index] || body.appendChild(h('tr', '', h('td', 'brief'), h('td', '')));
				refresh(line.cells[0], text(row, 'attribute'), () => text(row, 'attribute'));
				refresh(line.cells[1], row, () =>
					text(row, 'note') ? h('span', 'faint', text(row, 'note')) : cell(get(row, 'value')),
				);
			});
		details.ontoggle = show;
		show();
		return details;
	};
	/** @param {Answer} answer */
	const take = (answer) => {
		/** @type {Map<string, Row[]>} */
		const beans = new Map();
		for (const row of okRows(answer, 'mbean_get')) {
			const rows = beans.get(text(row, 'mbean')) || [];
			rows.push(row);
			beans.set(text(row, 'mbean'), rows);
		}
		items = new Map([...beans].sort((a, b) => compareText(a[0], b[0])).map(([name, rows]) => [name, item(name, rows)]));
		arrange(list, [...items.values()]);
		fill(
			notes,
			agentGaps(answer),
			answer.rows && !answer.rows.length && h('p', 'faint', 'No MBean matches the pattern.'),
		);
	};
	fill(
		area,
		h(
			'section',
			'card',
			h(
				'form',
				{
					class: 'line',
					submit(event) {
						event.preventDefault();
						location.hash = href(['jvm', token, 'mbeans'], {pattern: pattern.value});
					},
				},
				pattern,
				h('button', '', 'Read'),
				h('span', 'faint', '*:* reads all. An application\u2019s beans show only numbers and booleans here.'),
			),
			notes,
			list,
		),
	);
	return {title: '', feeds: {[`mbeans/${token}/${pattern.value}`]: take}};
}
