// One JVM's page: its head, and its tabs.
import {ask} from './api.js';
import {cluster, isUnreachable, labelTags, labelsOf, mayControl, stateTags} from './cluster.js';
import {button, facts, fill, h, notice, refresh} from './dom.js';
import {showCharts} from './jvm-charts.js';
import {showHistogram} from './jvm-histogram.js';
import {showMBeans} from './jvm-mbeans.js';
import {showSettings} from './jvm-settings.js';
import {showThreads} from './jvm-threads.js';
import {href} from './route.js';
import {gaps} from './rows.js';
import {get, okRows, text} from './values.js';

/** @type {[string, string, (area: HTMLElement, token: string, query: URLSearchParams) => View][]} */
const TABS = [
	['', 'Charts', showCharts],
	['threads', 'Threads', showThreads],
	['histogram', 'Histogram', showHistogram],
	['settings', 'Flags and properties', showSettings],
	['mbeans', 'MBeans', showMBeans],
];

/**
 * @param {Jvm} jvm
 * @param {Row | undefined} info
 */
function describe(jvm, info) {
	/**
	 * @param {string} used
	 * @param {string} most
	 */
	const share = (used, most) =>
		get(info, used) !== null && get(info, most) !== null && `${text(info, used)} of ${text(info, most)}`;
	return facts([
		['Node', jvm.nodeName],
		['Process', String(jvm.pid)],
		['User', text(info, 'user')],
		['Java', jvm.version],
		['Up for', text(info, 'uptime')],
		['Resident', text(info, 'rss')],
		['Cgroup memory', share('cgroup_memory', 'cgroup_memory_max')],
		['Descriptors', share('descriptors', 'descriptors_max')],
		['Command', text(info, 'command').slice(0, 200)],
		['Labels', labelsOf(jvm).length > 0 && labelTags(jvm)],
	]);
}

/**
 * @param {Jvm} jvm
 * @param {HTMLElement} report
 */
function explainState(jvm, report) {
	if (jvm.isGone) {
		return notice(
			'alarm',
			isUnreachable(jvm)
				? 'Its node does not answer. The charts have what was seen before.'
				: 'This JVM has ended. The charts have its last minutes.',
		);
	}
	return (
		!jvm.attached &&
		notice(
			'faint',
			'It is not attached, so there are only the figures that can be seen from outside. ',
			mayControl()
				? button('Attach', async () => fill(report, gaps(await ask(`:jvm_attach([${jvm.token}])`))), {id: 'attach'})
				: ['Attach it with ', h('code', '', `omis attach ${jvm.token}`), '.'],
		)
	);
}

/**
 * @param {HTMLElement} page
 * @param {Route} route
 * @returns {View}
 */
export function showJvm(page, route) {
	const [, token = '', tab = ''] = route.parts;
	const known = cluster.jvms.get(token);
	const chosen = TABS.find(([key]) => key === tab) || TABS[0];
	if (!known) {
		fill(
			page,
			notice(
				'warn',
				`There is no JVM ${token}, or it ended a while ago. `,
				h('a', {href: '#/'}, 'Go to the overview.'),
			),
		);
		return {title: token, onRoster: () => cluster.jvms.has(token) && dispatchEvent(new HashChangeEvent('hashchange'))};
	}
	const [title, details, state, report, area] = ['line', 'stack', 'stack', 'stack', 'stack'].map((kind) => h('div', kind));
	/** @type {Row | undefined} */
	let info;
	const showHead = () => {
		const jvm = cluster.jvms.get(token) || {...known, isGone: true};
		refresh(title, jvm, () => [
			h('h1', '', jvm.name),
			h('span', 'faint', token),
			stateTags(jvm),
			!jvm.isGone && h('a', {class: 'end', href: href(['profile'], {jvms: token})}, 'Profile it'),
		]);
		refresh(details, [jvm, info], () => describe(jvm, info));
		refresh(state, [jvm.isGone, jvm.attached, isUnreachable(jvm)], () => explainState(jvm, report));
	};
	fill(
		page,
		h('section', 'card', title, details),
		state,
		report,
		h(
			'nav',
			{'aria-label': 'Parts of this JVM'},
			TABS.map(([key, name]) =>
				h('a', {href: href(['jvm', token, key].filter(Boolean)), 'aria-current': key === chosen[0] && 'page'}, name),
			),
		),
		area,
	);
	showHead();
	const inner = chosen[2](area, token, route.query);
	return {
		...inner,
		title: `${known.name}: ${chosen[1]}`,
		feeds: {
			...inner.feeds,
			[`info/${token}`](/** @type {Answer} */ answer) {
				info = okRows(answer, 'jvm_get_info')[0] || info;
				showHead();
			},
		},
		onRoster: showHead,
	};
}
