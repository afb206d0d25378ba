// A JVM's largest classes, and their growth since the last count.
import {ask} from './api.js';
import {mayControl, needsControl} from './cluster.js';
import {bar, button, fill, h, loading, table} from './dom.js';
import {agentGaps, filterBox} from './jvm-tab.js';
import {gaps} from './rows.js';
import {amount, clock, get, numberOf, okRows, text} from './values.js';

const CLASSES_ASKED = 1000;
const CLASSES_SHOWN = 100;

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
						const former = before && before.get(text(row, 'class'));
						const growth = former ? bytesOf(row) - former : null;
						return [
							h('code', '', sourceName(text(row, 'class'))),
							amount(numberOf(get(row, 'instances')), 'count'),
							text(row, 'bytes'),
							...(before ? [`${growth && growth > 0 ? '+' : ''}${amount(growth, 'size')}`] : []),
							bar(bytesOf(row) / bytesOf(all[0])),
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
