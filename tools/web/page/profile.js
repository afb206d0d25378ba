// Profiles and Flight Recorder: choosing JVMs, and what has come of it.
import {ask, post, quote} from './api.js';
import {cluster, compileFilter, jvmName, mayControl, needsControl} from './cluster.js';
import {button, fill, h, loading, notice, refresh, table} from './dom.js';
import {href, remember} from './route.js';
import {gaps, rowsTable} from './rows.js';
import {amount, clock, compareText, okRows, plural} from './values.js';

const GRAPH_FILE = 'profile.html';
const CHOICES_SHOWN = 200;
/** @type {Record<string, string>} */
const KINDS = {cpu: 'CPU', wall: 'Wall clock', alloc: 'Allocation', lock: 'Lock'};

/** @param {Job} job */
function titleOf(job) {
	const jvms = job.jvms.length > 3 ? plural(job.jvms.length, 'JVM') : job.jvms.map(jvmName).join(', ');
	return `${job.seconds ? `${KINDS[job.kind]} profile` : 'Flight recording'} of ${jvms}`;
}

/**
 * @param {Job} job
 * @returns {Content}
 */
function outcome(job) {
	if (job.isRunning) {
		return job.seconds
			? [
					`Sampling until about ${clock(job.began + 1000 * job.seconds)}\u2026 `,
					button('End it now', () => post('stop-job', {id: job.id}), {id: `end-${job.id}`}),
				]
			: 'Fetching\u2026';
	}
	const files = Object.entries(job.files || {});
	return [
		files.map(([name, size]) =>
			h(
				'p',
				'',
				h('a', {href: `files/${job.id}/${encodeURIComponent(name)}`, download: name}, `Download ${name}`),
				h('span', 'faint', ` ${amount(size, 'size')}`),
			),
		),
		!job.isWhole &&
			notice(
				'alarm',
				files.length ? 'It is partial: ' : 'It failed: ',
				(job.errors || '').replace(/^omis: (wrote .*)?/gm, '').trim() || 'it was ended before it had begun',
			),
	];
}

/** @param {Set<string>} chosen it is changed as boxes are ticked */
function picker(chosen) {
	const list = h('div', {id: 'picker', role: 'group', 'aria-label': 'JVMs'});
	const count = h('span', 'faint');
	const matching = () =>
		cluster.roster.jvms
			.filter((jvm) => !jvm.isGone)
			.filter(compileFilter(filter.value))
			.sort((a, b) => compareText(a.name, b.name));
	const show = () => {
		const jvms = matching();
		cluster.roster.jvms.filter((jvm) => jvm.isGone).forEach((jvm) => chosen.delete(jvm.token));
		const unattached = cluster.roster.jvms.filter((jvm) => chosen.has(jvm.token) && !jvm.attached).length;
		fill(
			list,
			jvms
				.slice(0, CHOICES_SHOWN)
				.map((jvm) =>
					h(
						'label',
						'',
						h('input', {
							type: 'checkbox',
							id: `choose-${jvm.token}`,
							checked: chosen.has(jvm.token),
							change: () => change([jvm], !chosen.has(jvm.token)),
						}),
						` ${jvm.name} `,
						h('span', 'faint', `${jvm.token} on ${jvm.nodeName}`),
					),
				),
			jvms.length > CHOICES_SHOWN && h('span', 'faint', `and ${jvms.length - CHOICES_SHOWN} more`),
			!jvms.length && h('span', 'faint', 'No JVM matches.'),
		);
		fill(count, `${chosen.size} chosen${unattached ? `, of which ${unattached} will be attached` : ''}`);
	};
	/**
	 * @param {Jvm[]} jvms
	 * @param {boolean} on
	 */
	const change = (jvms, on) => {
		jvms.forEach((jvm) => (on ? chosen.add(jvm.token) : chosen.delete(jvm.token)));
		remember({jvms: [...chosen].join(',')});
		show();
	};
	const filter = h('input', {
		type: 'search',
		'aria-label': 'Filter',
		placeholder: 'Filter: cart, zone=eu, node=web-*',
		input: show,
	});
	show();
	return {
		show,
		element: h(
			'section',
			'card',
			h(
				'div',
				'line',
				h('h2', '', 'JVMs'),
				filter,
				button('Choose all', () => change(matching(), true), {id: 'choose-all'}),
				button('None', () => change(cluster.roster.jvms, false)),
				count,
			),
			list,
		),
	};
}

/**
 * @param {Set<string>} chosen
 * @param {URLSearchParams} query
 */
function controls(chosen, query) {
	const report = h('div', {class: 'stack', 'aria-live': 'polite'});
	/** @type {HTMLSelectElement} */
	const kind = h(
		'select',
		{'aria-label': 'Kind', change: () => remember({kind: kind.value})},
		Object.entries(KINDS).map(([value, name]) => h('option', {value, selected: value === query.get('kind')}, name)),
	);
	/** @type {HTMLInputElement} */
	const seconds = h('input', {
		id: 'seconds',
		type: 'number',
		min: 1,
		max: 600,
		value: query.get('for') || 10,
		change: () => remember({for: seconds.value}),
	});
	const settings = h(
		'select',
		{'aria-label': 'Settings'},
		['default', 'profile'].map((value) => h('option', {value}, `${value} settings`)),
	);
	/**
	 * @param {string} label
	 * @param {string} id
	 * @param {() => Promise<Content>} act
	 */
	const action = (label, id, act) =>
		button(
			label,
			async () => {
				fill(report, chosen.size ? loading() : notice('warn', 'Choose one JVM or more first.'));
				if (chosen.size) {
					fill(report, await act());
				}
			},
			{id, class: id === 'start-profile' && 'main'},
		);
	/** @param {string} what */
	const startJob = async (what) => {
		const job = await post('job', {kind: what, jvms: [...chosen], seconds: Math.round(Number(seconds.value))});
		if (job.id && what in KINDS) {
			location.hash = href(['profile', job.id]);
		}
		return gaps(job);
	};
	/** @param {string} start a request, or nothing */
	const list = async (start) => {
		const answer = await ask(`:${start}jfr_get_info([${[...chosen]}])`);
		const rows = okRows(answer, 'jfr_get_info');
		return [
			gaps(answer),
			!answer.error &&
				(rows.length
					? h('section', 'card', h('h2', '', 'Recordings'), rowsTable(rows))
					: notice('faint', 'There is no recording.')),
		];
	};
	return [
		h(
			'div',
			'halves',
			h(
				'section',
				'card',
				h('h2', '', 'Flame graph'),
				h(
					'div',
					'line',
					kind,
					h('label', '', 'for ', seconds, ' seconds'),
					action('Profile', 'start-profile', () => startJob(kind.value)),
				),
			),
			h(
				'section',
				'card',
				h('h2', '', 'Flight Recorder'),
				h(
					'div',
					'line',
					settings,
					action('Start', 'start-recording', () => list(`jfr_start([${[...chosen]}], ${quote(settings.value)}); `)),
					action('List', 'list-recordings', () => list('')),
					action('Fetch', 'fetch-recording', () => startJob('dump')),
					action('Stop and fetch', 'stop-recording', () => startJob('stop')),
				),
			),
		),
		report,
	];
}

/**
 * @param {HTMLElement} page
 * @param {number} id
 * @returns {View}
 */
function showGraph(page, id) {
	fill(page, loading());
	const area = h('div', 'stack');
	return {
		title: 'Flame graph',
		feeds: {
			jobs(/** @type {{jobs: Job[]}} */ {jobs}) {
				const job = jobs.find((each) => each.id === id);
				if (!page.contains(area)) {
					fill(page, area);
				}
				refresh(area, job || null, () =>
					!job
						? notice(
								'warn',
								'omis web no longer has this profile. ',
								h('a', {href: '#/profile'}, 'Take another.'),
							)
						: [
								h(
									'div',
									'line',
									h('h1', '', titleOf(job)),
									h(
										'a',
										{href: href(['profile'], {jvms: job.jvms.join(','), kind: job.kind})},
										'Take another',
									),
									h('div', job.isRunning || job.isWhole ? 'end' : '', outcome(job)),
								),
								job.files &&
									GRAPH_FILE in job.files &&
									h('iframe', {
										title: 'Flame graph',
										src: `files/${id}/${GRAPH_FILE}`,
										sandbox: 'allow-scripts',
									}),
							],
				);
			},
		},
	};
}

/**
 * @param {HTMLElement} page
 * @param {Route} route
 * @returns {View}
 */
export function showProfile(page, route) {
	if (route.parts[1]) {
		return showGraph(page, Number(route.parts[1]));
	}
	if (!mayControl()) {
		fill(page, h('h1', '', 'Profile'), needsControl('A profile or a recording'));
		return {title: 'Profile'};
	}
	// They go into requests, and a pasted URL may have anything.
	const chosen = new Set((route.query.get('jvms') || '').split(',').filter((token) => cluster.jvms.has(token)));
	const jvms = picker(chosen);
	const results = h('section', {id: 'jobs', class: 'card'}, loading());
	fill(page, h('h1', '', 'Profile'), jvms.element, controls(chosen, route.query), results);
	return {
		title: 'Profile',
		onRoster: jvms.show,
		feeds: {
			jobs(/** @type {{jobs: Job[]}} */ {jobs}) {
				fill(
					results,
					h('h2', '', 'Taken so far'),
					!jobs.length
						? h('p', 'faint', 'Nothing yet. The latest are kept until omis web ends.')
						: table(
								['=time', 'what', 'result'],
								jobs.map((job) => [
									clock(job.began),
									job.seconds ? h('a', {href: href(['profile', job.id])}, titleOf(job)) : titleOf(job),
									outcome(job),
								]),
							),
				);
			},
		},
	};
}
