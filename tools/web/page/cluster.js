// What every view knows of the cluster.
import {h, notice} from './dom.js';
import {href} from './route.js';
import {fieldsOf, textOf} from './values.js';

/** The places in a sample, as in sample.h. */
export const FIGURE = {
	heap: 0,
	cpu: 1,
	gc: 2,
	threads: 3,
	heapMax: 4,
	eden: 5,
	survivors: 6,
	old: 7,
	metaspace: 8,
	code: 9,
	allocation: 10,
	youngPause: 11,
	fullPause: 12,
	otherPause: 13,
	classes: 14,
	compiling: 15,
};

export const cluster = {
	/** @type {Roster} */
	roster: {role: 'observe', interval: 0, outage: '', outageSince: 0, gaps: [], absentNodes: [], jvms: []},
	/** @type {Map<string, Jvm>} */
	jvms: new Map(),
};

/** @param {Roster} roster */
export function takeRoster(roster) {
	cluster.roster = roster;
	cluster.jvms = new Map(roster.jvms.map((jvm) => [jvm.token, jvm]));
}

export function mayControl() {
	return cluster.roster.role !== 'observe';
}

/** @param {string} what */
export function needsControl(what) {
	return notice(
		'faint',
		`${what} takes the control role, and this console only observes. Start it as `,
		h('code', '', 'omis web --role control'),
		'.',
	);
}

/**
 * One whose node does not answer may well be running.
 * @param {Jvm} jvm
 */
export function isUnreachable(jvm) {
	return jvm.isGone && cluster.roster.absentNodes.includes(jvm.node);
}

/**
 * @param {string} token of a JVM, or of something in one
 */
export function jvmOf(token) {
	const match = /j_\d+$/.exec(token);
	return match ? match[0] : '';
}

/** @param {string} token */
export function jvmName(token) {
	const jvm = cluster.jvms.get(token);
	return jvm ? `${jvm.name} (${token})` : token;
}

/**
 * A JVM and a thread lead to their pages.
 * @param {string} token
 * @returns {Content}
 */
export function tokenLink(token) {
	if (/^j_\d+$/.test(token)) {
		return h('a', {href: href(['jvm', token])}, jvmName(token));
	}
	return /^t_/.test(token) ? h('a', {href: href(['jvm', jvmOf(token), 'threads'], {thread: token})}, token) : token;
}

/**
 * @param {Jvm} jvm
 * @returns {[string, string][]}
 */
export function labelsOf(jvm) {
	return fieldsOf(jvm.labels).map(([key, value]) => [key, textOf(value)]);
}

/** @param {Jvm} jvm */
export function labelTags(jvm) {
	return labelsOf(jvm).map((label) => h('span', {class: 'tag faint', title: label.join('=')}, label.join('=')));
}

/** @param {Jvm} jvm */
export function stateTags(jvm) {
	return [
		jvm.isGone
			? h('span', 'tag alarm', isUnreachable(jvm) ? 'unreachable' : 'ended')
			: jvm.stopped
				? h('span', 'tag alarm', 'stopped')
				: jvm.attached && h('span', 'tag good', 'attached'),
		!jvm.isGone && jvm.note && h('span', {class: 'tag warn', title: jvm.note}, 'no counters'),
	];
}

/**
 * With no backtracking, so that no pattern is slow.
 * @param {string} glob only * is special
 * @param {string} text
 */
function matchesGlob(glob, text) {
	const parts = glob.split('*');
	const last = parts.length > 1 ? parts.pop() || '' : null;
	let at = 0;
	const hasParts = parts.every((part, index) => {
		const found = text.indexOf(part, at);
		at = found + part.length;
		return index ? found >= 0 : found === 0;
	});
	return hasParts && (last === null ? at === text.length : text.endsWith(last) && text.length - last.length >= at);
}

/**
 * @param {string} filter words that must all hold: part of a name, a token, or LABEL=GLOB. Node, pid and version count as labels
 * @returns {(jvm: Jvm) => boolean}
 */
export function compileFilter(filter) {
	const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
	return (jvm) =>
		words.every((word) => {
			const sign = word.indexOf('=');
			if (sign < 0) {
				return jvm.token === word || matchesGlob(`*${word}*`, jvm.name.toLowerCase());
			}
			const labels = [
				...labelsOf(jvm),
				['node', jvm.nodeName],
				['pid', String(jvm.pid)],
				['version', jvm.version || ''],
			];
			return labels.some(
				([key, value]) =>
					key.toLowerCase() === word.slice(0, sign) &&
					matchesGlob(word.slice(sign + 1) || '*', value.toLowerCase()),
			);
		});
}
