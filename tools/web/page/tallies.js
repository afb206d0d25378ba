// Aggregations, as charts that move and as tables.
import {Chart} from './chart.js';
import {jvmName} from './cluster.js';
import {arrange, bar, fill, h, table} from './dom.js';
import {cell} from './rows.js';
import {amount, get, itemsOf, numberOf, text, textOf, unitOf} from './values.js';

const LINES_MOST = 8;
const KEYS_SHOWN = 30;
const LOOKS_KEPT = 900;

/** @param {Row} row */
function keyOf(row) {
	return (
		itemsOf(get(row, 'key'))
			.map((part) => jvmName(textOf(part)))
			.join(', ') || 'all'
	);
}

/** @param {Row[]} rows of a hist, which are summed */
function buckets(rows) {
	/** @type {Map<number, {label: string, count: number}>} */
	const sums = new Map();
	for (const bucket of rows.flatMap((row) => itemsOf(get(row, 'buckets')))) {
		const from = numberOf(get(bucket, 'from')) || 0;
		const sum = sums.get(from) || {label: `${text(bucket, 'from')} to ${text(bucket, 'to')}`, count: 0};
		sums.set(from, {...sum, count: sum.count + (numberOf(get(bucket, 'count')) || 0)});
	}
	const most = Math.max(...[...sums.values()].map((sum) => sum.count));
	return table(
		['=all keys together', '#count', ''],
		[...sums]
			.sort((a, b) => a[0] - b[0])
			.map(([, sum]) => [sum.label, amount(sum.count, 'count'), bar(sum.count / most)]),
	);
}

class Tally {
	/** @param {Row} first */
	constructor(first) {
		const kind = text(first, 'function');
		this.isRate = kind === 'count' || kind === 'sum';
		this.isHist = kind === 'hist';
		this.chart = new Chart({
			title: `@${text(first, 'name')}`,
			unit: unitOf(get(first, 'value')),
			empty: 'The chart begins with the next reading.',
			remark: this.isRate ? `${kind} each second` : `${this.isHist ? '99th percentile' : kind} so far`,
		});
		this.figures = h('section', 'card');
		this.element = h('div', 'halves', this.chart.element, this.figures);
		/** @type {{time: number, values: Map<string, number | null>}[]} */
		this.looks = [];
	}

	/**
	 * @param {number} time
	 * @param {Row[]} rows the largest first
	 */
	show(time, rows) {
		const shown = rows.slice(0, KEYS_SHOWN);
		const columns = this.isHist ? ['count', 'value', 'p50', 'p99', 'max'] : ['value'];
		const keys = rows.slice(0, LINES_MOST).map(keyOf).sort();
		const values = new Map(shown.map((row) => [keyOf(row), numberOf(get(row, this.isHist ? 'p99' : 'value'))]));
		this.looks = [...this.looks.filter((look) => look.time < time), {time, values}].slice(-LOOKS_KEPT);
		this.chart.show(
			keys,
			this.looks.map((look) => look.time),
			this.looks.map((look, index) =>
				keys.map((key) => {
					const before = this.looks[index - 1];
					const [now, then] = [look.values.get(key), before && before.values.get(key)];
					return typeof now !== 'number'
						? null
						: !this.isRate
							? now
							: typeof then === 'number'
								? (1000 * (now - then)) / (look.time - before.time)
								: null;
				}),
			),
		);
		fill(
			this.figures,
			table(
				['key', ...columns.map((name) => `#${this.isHist && name === 'value' ? 'mean' : name}`)],
				shown.map((row) => [
					itemsOf(get(row, 'key')).length ? cell(get(row, 'key')) : 'all',
					...columns.map((name) => text(row, name)),
				]),
			),
			shown.length < rows.length && h('p', 'faint', `These are the largest ${shown.length} of ${rows.length} keys.`),
			this.isHist && buckets(rows),
		);
	}
}

export class Tallies {
	constructor() {
		this.element = h('div', 'stack tallies');
		/** @type {Map<string, Tally>} */
		this.tallies = new Map();
	}

	/**
	 * @param {number} time
	 * @param {Row[]} rows ok ones, as agg_get gives them
	 */
	show(time, rows) {
		const names = [...new Set(rows.map((row) => text(row, 'name')))];
		const groups = names.map((name) => {
			const own = rows.filter((row) => text(row, 'name') === name);
			const tally = this.tallies.get(name) || new Tally(own[0]);
			this.tallies.set(name, tally);
			return {tally, own};
		});
		arrange(
			this.element,
			groups.map(({tally}) => tally.element),
		);
		groups.forEach(({tally, own}) => tally.show(time, own));
	}

	close() {
		this.tallies.forEach((tally) => tally.chart.close());
	}
}
