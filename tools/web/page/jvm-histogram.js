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

/** @typedef {Map<string, {instances: number, bytes: number}>} Census by class name */

/**
 * Each loader's class of a name has a row, and nothing tells which of them it was at the last count.
 * @param {Answer} answer
 */
function censusOf(answer) {
	/** @type {Census} */
	const census = new Map();
	for (const row of okRows(answer, 'jvm_get_histogram')) {
		const name = sourceName(text(row, 'class'));
		const {instances, bytes} = census.get(name) || {instances: 0, bytes: 0};
		census.set(name, {
			instances: instances + (numberOf(get(row, 'instances')) || 0),
			bytes: bytes + (numberOf(get(row, 'bytes')) || 0),
		});
	}
	return census;
}

/** @type {Map<string, {time: number, answer: Answer, census: Census, before: Census}>} the last of each JVM */
const histograms = new Map();

/**
 * @param {HTMLElement} area
 * @param {string} token
 * @param {URLSearchParams} query
 * @returns {View}
 */
export function showHistogram(area, token, query) {
	const result = h('div', 'stack');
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
		const all = [...last.census].sort((a, b) => b[1].bytes - a[1].bytes);
		const rows = all.filter(([name]) => filter.admits(name)).slice(0, CLASSES_SHOWN);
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
					['class', '#instances', '#bytes', ...(before.size ? ['#growth'] : []), ''],
					rows.map(([name, {instances, bytes}]) => {
						const former = before.get(name);
						const growth = former ? bytes - former.bytes : null;
						return [
							h('code', '', name),
							amount(instances, 'count'),
							amount(bytes, 'size'),
							...(before.size ? [`${growth && growth > 0 ? '+' : ''}${amount(growth, 'size')}`] : []),
							bar(bytes / all[0][1].bytes),
						];
					}),
				),
			],
		);
	};
	const count = async () => {
		const last = histograms.get(token);
		const before = last ? last.census : new Map();
		fill(result, loading());
		const answer = await ask(`:jvm_get_histogram([${token}], ${CLASSES_ASKED})`);
		const census = censusOf(answer);
		if (before.size && !census.size) {
			fill(result, agentGaps(answer));
			return;
		}
		histograms.set(token, {time: Date.now(), answer, census, before});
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
