// Cycles of waiting threads, drawn with a column for each JVM.
import {cluster, jvmName, jvmOf} from './cluster.js';
import {fill, h, loading, notice, svg} from './dom.js';
import {href, remember} from './route.js';
import {gaps, stack} from './rows.js';
import {get, okRows, plural, text} from './values.js';

const BOX = {width: 250, height: 52, gap: 34};
const LANE = {padding: 44, head: 50, gap: 30};
const LANE_WIDTH = BOX.width + 2 * LANE.padding;
const DETOUR = 46; // below the lanes, for an arrow that passes one
/** @type {Record<string, string>} */
const VERBS = {monitor: 'waits for the monitor', lock: 'waits for the lock', call: 'waits for an answer'};

/** @typedef {{lane: number, x: number, y: number}} Place */

/**
 * @param {string} words
 * @param {number} most
 */
function shorten(words, most) {
	const letters = [...words];
	// The threads of a pool differ at the end.
	const tail = Math.floor(most / 3);
	return letters.length > most ? [...letters.slice(0, most - tail - 1), '\u2026', ...letters.slice(-tail)].join('') : words;
}

/**
 * Forward and backward arrows keep apart, so that both of a pair show.
 * @param {Place} from
 * @param {Place} to
 * @param {number} floor
 */
function arrow(from, to, floor) {
	const isForward = from.lane === to.lane ? to.y > from.y : to.lane > from.lane;
	const [y1, y2] = [from, to].map(({y}) => y + BOX.height / 2 + (isForward ? -9 : 9));
	const x1 = from.x + (isForward ? BOX.width : 0);
	const reach = isForward ? LANE.padding : -LANE.padding;
	if (from.lane === to.lane) {
		return `M${x1} ${y1}C${x1 + reach} ${y1} ${x1 + reach} ${y2} ${x1} ${y2}`;
	}
	const x2 = to.x + (isForward ? 0 : BOX.width);
	return Math.abs(from.lane - to.lane) === 1
		? `M${x1} ${y1}C${x1 + reach} ${y1} ${x2 - reach} ${y2} ${x2} ${y2}`
		: `M${x1} ${y1}Q${x1 + reach} ${y1} ${x1 + reach} ${floor - 16}T${(x1 + x2) / 2} ${floor}` +
				`T${x2 - reach} ${floor - 16}Q${x2 - reach} ${y2} ${x2} ${y2}`;
}

/**
 * @param {Row} row
 * @param {Place} place
 * @param {Row} chosen
 * @param {(token: string) => void} choose
 */
function threadBox(row, {x, y}, chosen, choose) {
	const token = row.object || '';
	const lock = text(row, 'via') === 'call' ? '' : text(row, 'lock').replace(/@.*/, '').replace(/.*\./, '');
	return svg(
		'a',
		{
			href: href(['deadlocks'], {thread: token}),
			'aria-current': row === chosen && 'true',
			click(event) {
				event.preventDefault();
				choose(token);
			},
		},
		svg('title', {}, `${text(row, 'name')}\n${text(row, 'lock')}`),
		svg('rect', {class: 'thread', x, y, width: BOX.width, height: BOX.height, rx: 6}),
		svg('text', {x: x + 12, y: y + 21, 'font-weight': 600}, shorten(text(row, 'name'), 28)),
		svg(
			'text',
			{class: 'faint', x: x + 12, y: y + 40},
			shorten(`${VERBS[text(row, 'via')] || 'waits for no one'} ${lock}`, 37),
		),
	);
}

/**
 * @param {Row[]} rows
 * @param {Row} chosen
 * @param {(token: string) => void} choose
 */
function graph(rows, chosen, choose) {
	const jvms = [...new Set(rows.map((row) => jvmOf(row.object || '')))];
	const counts = jvms.map(() => 0);
	const places = new Map(
		rows.map((row) => {
			const lane = jvms.indexOf(jvmOf(row.object || ''));
			return [
				row.object,
				{
					lane,
					x: lane * (LANE_WIDTH + LANE.gap) + LANE.padding,
					y: LANE.head + counts[lane]++ * (BOX.height + BOX.gap),
				},
			];
		}),
	);
	const width = jvms.length * (LANE_WIDTH + LANE.gap) - LANE.gap;
	const bottom = LANE.head + Math.max(...counts) * (BOX.height + BOX.gap) - BOX.gap / 2;
	const height = bottom + (jvms.length > 2 ? DETOUR : 0);
	const marker = `head-${rows[0].object}`;
	return svg(
		'svg',
		{
			class: 'cycle',
			width: width + 2,
			viewBox: `-1 -1 ${width + 2} ${height + 2}`,
			role: 'group',
			'aria-label': 'Who waits for whom',
		},
		svg(
			'marker',
			{id: marker, viewBox: '0 0 10 10', refX: 9, refY: 5, markerWidth: 6, markerHeight: 6, orient: 'auto'},
			svg('path', {d: 'M0 0L10 5L0 10z'}),
		),
		jvms.map((token, lane) => {
			const x = lane * (LANE_WIDTH + LANE.gap);
			const jvm = cluster.jvms.get(token);
			return [
				svg('rect', {class: 'lane', x, width: LANE_WIDTH, height: bottom, rx: 8}),
				svg('text', {x: x + 14, y: 22}, shorten(jvmName(token), 42)),
				jvm && svg('text', {class: 'faint', x: x + 14, y: 38}, shorten(`on ${jvm.nodeName}`, 44)),
			];
		}),
		rows.map((row) => {
			const [from, to] = [places.get(row.object), places.get(text(row, 'waits_for'))];
			return (
				from && [
					to &&
						svg('path', {
							class: `wait ${text(row, 'via')}`,
							d: arrow(from, to, height - DETOUR / 3),
							'marker-end': `url(#${marker})`,
						}),
					threadBox(row, from, chosen, choose),
				]
			);
		}),
	);
}

/**
 * @param {Row[]} rows of one cycle, or of a chain
 * @param {string} token the thread whose stack is wanted
 * @param {(token: string) => void} choose
 */
function card(rows, token, choose) {
	const chosen = rows.find((row) => row.object === token) || rows[0];
	const jvms = new Set(rows.map((row) => jvmOf(row.object || '')));
	const isCycle = get(chosen, 'cycle') !== null;
	return h(
		'section',
		'card',
		h(
			'h2',
			isCycle ? 'alarm' : '',
			`${isCycle ? 'A deadlock' : 'The longest chain of waits, which is no deadlock,'} ` +
				`of ${plural(rows.length, 'thread')} in ${plural(jvms.size, 'JVM')}`,
		),
		h(
			'div',
			'beside',
			graph(rows, chosen, choose),
			h(
				'div',
				'stack',
				h(
					'h2',
					'',
					`The stack of ${text(chosen, 'name')} `,
					h(
						'a',
						{href: href(['jvm', jvmOf(chosen.object || ''), 'threads'], {thread: chosen.object || ''})},
						`in ${jvmName(jvmOf(chosen.object || ''))}`,
					),
				),
				stack(chosen),
			),
		),
	);
}

/**
 * @param {HTMLElement} page
 * @param {Route} route
 * @returns {View}
 */
export function showDeadlocks(page, route) {
	const result = h('div', 'stack', loading());
	let chosen = route.query.get('thread') || '';
	/** @param {Answer} answer */
	const show = (answer) => {
		const all = answer.rows || [];
		const rows = okRows(answer, 'jvm_find_deadlocks');
		const cycles = [...new Set(rows.map((row) => text(row, 'cycle')))];
		const hasNoAgent = all.length === 1 && all[0].status === 'not_attached';
		const isWhole = !answer.error && rows.length === all.length && !answer.leftOut;
		fill(
			result,
			!answer.error &&
				!hasNoAgent &&
				!cycles.some(Boolean) &&
				notice(isWhole ? 'good' : 'faint', isWhole ? 'No deadlock.' : 'No deadlock in what could be examined.'),
			hasNoAgent
				? notice(
						'faint',
						'No JVM is attached, so none could be examined. Attach one from its page, or with ',
						h('code', '', 'omis attach'),
						'.',
					)
				: [
						gaps(answer),
						!!answer.leftOut &&
							notice('warn', `Not examined, for lack of the agent: ${plural(answer.leftOut, 'JVM')}.`),
					],
			cycles.map((cycle) =>
				card(
					rows.filter((row) => text(row, 'cycle') === cycle),
					chosen,
					(token) => {
						chosen = token;
						remember({thread: token});
						show(answer);
					},
				),
			),
		);
	};
	fill(
		page,
		h(
			'div',
			'line',
			h('h1', '', 'Deadlocks'),
			h('span', 'faint', 'An arrow leads to the thread that is waited for, and a dashed one is a remote call.'),
		),
		result,
	);
	return {title: 'Deadlocks', feeds: {deadlocks: show}};
}
