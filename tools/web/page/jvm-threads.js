// A JVM's threads, each opening to its stack.
import {arrange, button, fill, h, loading, refresh} from './dom.js';
import {agentGaps, filterBox} from './jvm-tab.js';
import {remember} from './route.js';
import {frameText, isOfJdk, stack} from './rows.js';
import {amount, clock, compareText, get, itemsOf, numberOf, okRows, plural, text} from './values.js';

const SHOWN_MOST = 500;
/** @type {Record<string, string>} */
const TONES = {RUNNABLE: 'good', BLOCKED: 'alarm'};

/**
 * @param {Answer} answer
 * @returns {Map<string | null, number | null>} by thread
 */
function cpuTimes(answer) {
	return new Map(okRows(answer, 'thread_get_info').map((row) => [row.object, numberOf(get(row, 'cpu_time'))]));
}

class Threads {
	/**
	 * @param {HTMLElement} area
	 * @param {URLSearchParams} query
	 */
	constructor(area, query) {
		/** @type {Answer | null} */
		this.answer = null;
		/** The last answer that had stacks, which outlasts a JVM that has stopped or ended. */
		this.good = {answer: /** @type {Answer} */ ({}), time: 0};
		/** The one before that. */
		this.earlier = this.good;
		/** @type {Map<string, HTMLDetailsElement>} */
		this.items = new Map();
		this.state = query.get('state') || '';
		/** Opened and scrolled to, once. */
		this.sought = query.get('thread');
		this.filter = filterBox(query, 'Filter by name or frame', () => this.show());
		this.busiest = h('input', {
			id: 'busiest',
			type: 'checkbox',
			checked: query.get('sort') === 'cpu',
			change: () => {
				remember({sort: this.busiest.checked ? 'cpu' : ''});
				this.show();
			},
		});
		this.freeze = h('input', {type: 'checkbox'});
		this.states = h('div', 'line');
		this.notes = h('div', 'stack', loading());
		this.list = h('div', 'threads');
		fill(
			area,
			h(
				'section',
				'card',
				h(
					'div',
					'line',
					this.filter.box,
					this.states,
					h('label', 'end', this.busiest, ' Busiest first'),
					h('label', '', this.freeze, ' Keep these stacks'),
				),
				this.notes,
				this.list,
			),
		);
	}

	/**
	 * @param {Row} row
	 * @param {number | null | undefined} cpuTime
	 */
	item(row, cpuTime) {
		const token = row.object || '';
		const item = this.items.get(token) || h('details', {}, h('summary', {id: token}), h('div', ''));
		const [summary, body] = /** @type {HTMLElement[]} */ ([...item.children]);
		const frames = itemsOf(get(row, 'frames'));
		const top = frames.find((frame) => !isOfJdk(frame)) || frames[0];
		const showStack = () => item.open && refresh(body, row, () => stack(row));
		refresh(summary, [row, cpuTime], () =>
			h(
				'span',
				'',
				h('span', 'name', text(row, 'name')),
				h(
					'span',
					TONES[text(row, 'state')] || 'faint',
					get(row, 'suspended') ? 'suspended' : text(row, 'state').toLowerCase().replace('_', ' '),
				),
				h('span', {class: 'faint', title: 'CPU time'}, amount(cpuTime, 'duration')),
				h('span', 'code faint', top ? frameText(top) : ''),
			),
		);
		item.ontoggle = showStack;
		summary.onclick = () => remember({thread: item.open ? '' : token});
		showStack();
		return item;
	}

	/** @param {Row[]} rows */
	showStates(rows) {
		const states = [...new Set([...rows.map((row) => text(row, 'state')), this.state])].filter(Boolean).sort();
		fill(
			this.states,
			states.map((state) =>
				button(
					`${rows.filter((row) => text(row, 'state') === state).length} ${state.toLowerCase().replace('_', ' ')}`,
					() => {
						this.state = this.state === state ? '' : state;
						remember({state: this.state});
						this.show();
					},
					{id: `state-${state}`, 'aria-pressed': String(this.state === state)},
				),
			),
		);
	}

	show() {
		if (!this.answer) {
			return;
		}
		const rows = okRows(this.good.answer, 'thread_get_backtrace');
		// A total would favour a thread that was busy long ago.
		const before = cpuTimes(this.busiest.checked ? this.earlier.answer : {});
		const times = new Map(
			[...cpuTimes(this.good.answer)].map(([token, time]) => [token, time && time - (before.get(token) || 0)]),
		);
		/** @param {Row} row */
		const weight = (row) => (this.busiest.checked && times.get(row.object)) || 0;
		const chosen = rows
			.filter(
				(row) =>
					(!this.state || text(row, 'state') === this.state) &&
					(!this.filter.box.value ||
						[text(row, 'name'), ...itemsOf(get(row, 'frames')).map(frameText)].some(this.filter.admits)),
			)
			.sort((a, b) => weight(b) - weight(a) || compareText(text(a, 'name'), text(b, 'name')));
		const shown = chosen.filter(
			(row, index) => index < SHOWN_MOST || row.object === this.sought || this.items.has(row.object || ''),
		);
		this.items = new Map(shown.map((row) => [row.object || '', this.item(row, times.get(row.object))]));
		arrange(this.list, [...this.items.values()]);
		this.showStates(rows);
		const sought = this.items.get(this.sought || '');
		// A thread that ends between the two actions is no failure.
		fill(
			this.notes,
			agentGaps({
				...this.answer,
				rows: (this.answer.rows || []).filter(
					(row) => !/^t_/.test(row.object || '') || row.status !== 'unknown_object',
				),
			}),
			rows.length > 0 &&
				h(
					'p',
					this.answer === this.good.answer ? 'faint' : 'warn',
					`These stacks were taken at about ${clock(this.good.time)}.`,
					before.size > 0 && ` CPU time counts from the ones before, of about ${clock(this.earlier.time)}.`,
				),
			rows.length > 0 && !chosen.length && h('p', 'faint', 'No thread matches.'),
			rows.length > 0 &&
				this.sought &&
				!sought &&
				h('p', 'warn', `The thread ${this.sought} is not among these; it may have ended, or be a virtual one.`),
			shown.length < chosen.length &&
				h(
					'p',
					'faint',
					`These are ${shown.length} of ${plural(chosen.length, 'thread')}; the filter finds the others.`,
				),
		);
		if (sought) {
			this.sought = null;
			sought.open = true;
			/** @type {HTMLElement} */ (sought.firstChild).focus();
		}
	}

	/** @param {Answer} answer */
	take(answer) {
		if (!this.freeze.checked || !this.answer) {
			this.answer = answer;
			if (okRows(answer, 'thread_get_backtrace').length) {
				this.earlier = this.good;
				this.good = {answer, time: Date.now()};
			}
			this.show();
		}
	}
}

/**
 * @param {HTMLElement} area
 * @param {string} token
 * @param {URLSearchParams} query
 * @returns {View}
 */
export function showThreads(area, token, query) {
	const threads = new Threads(area, query);
	return {title: '', feeds: {[`threads/${token}`]: (answer) => threads.take(answer)}};
}
