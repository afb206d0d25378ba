// A JVM's MBeans, each opening to its attributes.
import {arrange, fill, h, loading, refresh, table} from './dom.js';
import {agentGaps} from './jvm-tab.js';
import {href, remember} from './route.js';
import {cell} from './rows.js';
import {compareText, get, okRows, text} from './values.js';

const PATTERN_AT_FIRST = 'java.lang:*';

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
