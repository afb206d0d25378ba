// Every node and JVM. Only the first rows are drawn, so that a thousand JVMs cost little more than ten.
import {FIGURE, cluster, compileFilter, isUnreachable, labelTags, labelsOf, stateTags} from './cluster.js';
import {arrange, button, fill, h, loading, notice, refresh, svg} from './dom.js';
import {followFindings} from './findings.js';
import {href, remember} from './route.js';
import {amount, compareText, numberOf, plural} from './values.js';

const ROWS_AT_A_TIME = 100;
const NODES_AT_FIRST = 12;
const SAMPLES_KEPT = 40;

/** @type {{key: string, heading: string, figure: number, unit: Unit, least: number, alarm?: number}[]} */
const SPARKS = [
	{key: 'heap', heading: 'Heap', figure: FIGURE.heap, unit: 'size', least: 1},
	{key: 'cpu', heading: 'CPU', figure: FIGURE.cpu, unit: 'share', least: 0.1},
	{key: 'gc', heading: 'GC share', figure: FIGURE.gc, unit: 'share', least: 0.05, alarm: 0.25},
	{key: 'threads', heading: 'Threads', figure: FIGURE.threads, unit: 'count', least: 1},
];

/** @type {Map<string, (jvm: Jvm) => string>} */
const TEXT_ORDERS = new Map([
	['name', (jvm) => jvm.name],
	['node', (jvm) => jvm.nodeName],
	['labels', (jvm) => labelsOf(jvm).join(' ')],
]);

/**
 * @param {Sample[]} samples
 * @param {typeof SPARKS[number]} spark
 */
function sparkline(samples, spark) {
	const figures = samples.map((sample) => sample[spark.figure]);
	const last = samples[samples.length - 1] || [];
	const limit = spark.key === 'heap' ? last[FIGURE.heapMax] : null;
	const top = Math.max(spark.least, ...figures.map((figure) => 1.15 * (figure || 0)));
	const path = figures.map((figure, index) =>
		figure === null
			? ''
			: `${index && figures[index - 1] !== null ? 'L' : 'M'}${SAMPLES_KEPT - figures.length + index} ` +
				`${(100 - (100 * figure) / top).toFixed(1)}`,
	);
	const isHigh = (last[spark.figure] || 0) >= (limit ? 0.9 * limit : spark.alarm || Infinity);
	return h(
		'div',
		{class: 'spark', title: limit ? `of at most ${amount(limit, 'size')}` : null},
		h('span', isHigh ? 'alarm' : '', amount(last[spark.figure], spark.unit)),
		svg(
			'svg',
			{viewBox: `0 0 ${SAMPLES_KEPT - 1} 100`, preserveAspectRatio: 'none', 'aria-hidden': 'true'},
			svg('line', {x2: SAMPLES_KEPT - 1, y1: 100, y2: 100}),
			svg('path', {d: path.join('')}),
		),
	);
}

/**
 * @param {ClusterNode} node
 * @param {number} count
 */
function nodeCard(node, count) {
	const total = numberOf(node.memory_total || null);
	const used = total && total - (numberOf(node.memory_available || null) || 0);
	return h(
		'li',
		'card',
		h(
			'h2',
			'',
			h('a', {href: href([], {q: `node=${(node.name || '').replace(/\s/g, '*')}`})}, node.name || node.token),
			h('span', node.error ? 'alarm' : 'faint', node.error ? ' does not answer' : ` ${plural(count, 'JVM')}`),
		),
		h(
			'p',
			'faint',
			node.error ||
				`load ${amount(node.load, 'count')} on ${plural(node.cpus || 0, 'CPU')}, ` +
					`memory ${amount(total && used && used / total, 'share')} used`,
		),
	);
}

class Overview {
	/**
	 * @param {HTMLElement} page
	 * @param {URLSearchParams} query
	 */
	constructor(page, query) {
		/** @type {Map<string, Sample[]>} */
		this.samples = new Map();
		/** @type {Map<string, HTMLTableRowElement>} */
		this.rows = new Map();
		/** @type {ClusterNode[]} */
		this.nodes = [];
		this.order = query.get('sort') || 'name';
		this.rowsShown = ROWS_AT_A_TIME;
		this.nodesShown = NODES_AT_FIRST;
		this.findings = h('section', {id: 'findings', class: 'card', 'aria-label': 'Findings'});
		this.nodeList = h('ul', {id: 'nodes', 'aria-label': 'Nodes'}, loading());
		this.count = h('span', {id: 'count', class: 'faint'});
		this.head = h('tr', '');
		this.body = h('tbody', '');
		this.foot = h('div', 'stack');
		/** @type {HTMLInputElement} */
		this.filter = h('input', {
			type: 'search',
			'aria-label': 'Filter',
			placeholder: 'Filter: cart, zone=eu, node=web-*',
			spellcheck: 'false',
			value: query.get('q'),
			input: () => this.choose({q: this.filter.value}),
		});
		fill(
			page,
			this.findings,
			this.nodeList,
			h(
				'section',
				'card',
				h('div', 'line', h('h1', '', 'JVMs'), this.filter, this.count),
				h('div', 'scroll', h('table', {id: 'jvms'}, h('thead', '', this.head), this.body)),
				this.foot,
			),
		);
		this.showHead();
		this.showJvms();
	}

	/** @param {Record<string, string>} choice */
	choose(choice) {
		this.order = choice.sort || this.order;
		this.rowsShown = ROWS_AT_A_TIME;
		remember(choice);
		this.showHead();
		this.showJvms();
	}

	/** A figure is first sorted from the largest, and a text from A. A minus turns that around. */
	showHead() {
		const columns = [
			['name', 'Name'],
			['node', 'Node'],
			...SPARKS.map((spark) => [spark.key, spark.heading]),
			['labels', 'Labels'],
		];
		fill(
			this.head,
			columns.map(([key, heading]) =>
				h(
					'th',
					{
						'aria-sort':
							this.order.replace('-', '') === key &&
							(TEXT_ORDERS.has(key) === (this.order === key) ? 'ascending' : 'descending'),
					},
					button(heading, () => this.choose({sort: this.order === key ? `-${key}` : key}), {id: `sort-${key}`}),
				),
			),
		);
	}

	/** @param {Jvm[]} jvms */
	sort(jvms) {
		const key = this.order.replace('-', '');
		const sign = key === this.order ? 1 : -1;
		const spark = SPARKS.find((each) => each.key === key);
		const textOf = TEXT_ORDERS.get(key) || (() => '');
		const keyed = jvms.map((jvm) => {
			const last = (this.samples.get(jvm.token) || []).slice(-1)[0];
			const figure = spark && last ? last[spark.figure] : null;
			return {jvm, text: textOf(jvm), figure: figure === null ? -1 : figure};
		});
		return keyed
			.sort(
				(a, b) =>
					sign * (b.figure - a.figure || compareText(a.text, b.text)) || compareText(a.jvm.token, b.jvm.token),
			)
			.map((each) => each.jvm);
	}

	/** @param {Jvm} jvm */
	row(jvm) {
		const row =
			this.rows.get(jvm.token) ||
			h(
				'tr',
				'',
				Array.from({length: SPARKS.length + 3}, () => h('td', '')),
			);
		const [name, node, ...rest] = row.cells;
		const samples = this.samples.get(jvm.token) || [];
		refresh(name, [jvm, isUnreachable(jvm)], () => [
			h('a', {href: href(['jvm', jvm.token])}, jvm.name),
			' ',
			h('span', 'faint', jvm.token),
			' ',
			stateTags(jvm),
		]);
		refresh(node, jvm.nodeName, () => jvm.nodeName);
		SPARKS.forEach((spark, index) => fill(rest[index], sparkline(samples, spark)));
		refresh(rest[SPARKS.length], jvm.labels, () => labelTags(jvm));
		return row;
	}

	showJvms() {
		const all = cluster.roster.jvms.filter((jvm) => !jvm.isGone || isUnreachable(jvm));
		const chosen = this.sort(all.filter(compileFilter(this.filter.value)));
		const shown = chosen.slice(0, this.rowsShown);
		this.rows = new Map(shown.map((jvm) => [jvm.token, this.row(jvm)]));
		arrange(this.body, [...this.rows.values()]);
		fill(
			this.count,
			`${chosen.length < all.length ? `${chosen.length} of ` : ''}${plural(all.length, 'JVM')}, ` +
				`${chosen.filter((jvm) => jvm.attached && !jvm.isGone).length} attached`,
		);
		refresh(this.foot, [all.length, chosen.length, shown.length, cluster.roster.gaps], () => [
			cluster.roster.gaps.map((gap) => notice('alarm', gap)),
			!chosen.length &&
				h(
					'p',
					'faint',
					all.length
						? 'No JVM matches the filter.'
						: 'No JVM is running where omis can see it. Other users\u2019 JVMs take an NLM that runs as root.',
				),
			shown.length < chosen.length &&
				h(
					'p',
					'line faint',
					`These are the first ${shown.length}.`,
					button(
						'Show more',
						() => {
							this.rowsShown += ROWS_AT_A_TIME;
							this.showJvms();
						},
						{id: 'more-jvms'},
					),
				),
		]);
	}

	showNodes() {
		/** @type {Map<string, number>} */
		const counts = new Map();
		const {nodes} = this;
		cluster.roster.jvms.forEach((jvm) => counts.set(jvm.node, (counts.get(jvm.node) || 0) + Number(!jvm.isGone)));
		fill(
			this.nodeList,
			nodes.slice(0, this.nodesShown).map((node) => nodeCard(node, counts.get(node.token) || 0)),
			!nodes.length && h('li', 'faint', 'No node has joined the NDU.'),
			nodes.length > this.nodesShown &&
				h(
					'li',
					'',
					button(
						`Show all ${nodes.length} nodes`,
						() => {
							this.nodesShown = Infinity;
							this.showNodes();
						},
						{id: 'more-nodes'},
					),
				),
		);
	}

	/** @param {Samples} message */
	take(message) {
		const before = message.isWhole ? new Map() : this.samples;
		this.samples = new Map(
			Object.entries(message.jvms).map(([token, samples]) => [
				token,
				[...(before.get(token) || []), ...samples].slice(-SAMPLES_KEPT),
			]),
		);
		this.nodes = Object.values(message.nodes || {}).sort(
			(a, b) => Number(!a.error) - Number(!b.error) || compareText(a.name || '', b.name || ''),
		);
		this.showNodes();
		this.showJvms();
	}
}

/**
 * @param {HTMLElement} page
 * @param {Route} route
 * @returns {View}
 */
export function showOverview(page, route) {
	const overview = new Overview(page, route.query);
	return {
		title: 'Overview',
		feeds: {vitals: (message) => overview.take(message), doctor: followFindings(overview.findings)},
		onRoster: () => overview.showJvms(),
	};
}
