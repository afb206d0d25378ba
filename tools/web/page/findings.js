// What `omis doctor` says, above the overview.
import {button, fill, h, loading} from './dom.js';
import {href} from './route.js';
import {plural} from './values.js';

const SHOWN_AT_FIRST = 5;
const OF_THREADS = ['hot thread', 'lock convoy', 'stuck call'];

/** @param {NonNullable<Findings['findings']>[number]} finding */
function item(finding) {
	const isDeadlock = finding.finding === 'deadlock';
	const parts = isDeadlock
		? ['deadlocks']
		: ['jvm', finding.object, ...(OF_THREADS.includes(finding.finding) ? ['threads'] : [])];
	return h(
		'li',
		'',
		h('strong', 'alarm', finding.finding),
		h(
			'span',
			'',
			finding.text.replace(/\s*\n\s*/g, ' '),
			' ',
			h('a', {href: href(parts, {sort: finding.finding === 'hot thread' ? 'cpu' : ''})}, 'Show'),
			h('span', 'faint', ', or run ', h('code', '', finding.next)),
		),
	);
}

/**
 * @param {HTMLElement} card
 * @returns {(message: Findings) => void}
 */
export function followFindings(card) {
	let showsAll = false;
	/** @param {Findings} message */
	const show = (message) => {
		const findings = (message.findings || []).filter((each) => each.finding);
		const notes = (message.error || message.notes || '')
			.replace(/^omis: /gm, '')
			.replace(/; name (it|them), as in .*/, '')
			.trim();
		const hasFailed = message.error || message.hasFailed;
		const missed = [...new Set((message.findings || []).map((each) => each.error || ''))].filter(Boolean);
		fill(
			card,
			h(
				'h2',
				hasFailed ? 'warn' : findings.length ? 'alarm' : missed.length ? 'warn' : 'good',
				hasFailed
					? 'The cluster could not be examined'
					: [
							findings.length ? plural(findings.length, 'finding') : 'No findings',
							missed.length > 0 && ' in what could be examined',
						],
			),
			findings.length > 0 && h('ul', '', findings.slice(0, showsAll ? undefined : SHOWN_AT_FIRST).map(item)),
			!showsAll &&
				findings.length > SHOWN_AT_FIRST &&
				h(
					'p',
					'',
					button('Show all', () => {
						showsAll = true;
						show(message);
					}),
				),
			missed.slice(0, SHOWN_AT_FIRST).map((error) => h('p', 'warn', `Not examined: ${error}.`)),
			missed.length > SHOWN_AT_FIRST &&
				h('p', 'warn', `And ${missed.length - SHOWN_AT_FIRST} more; omis doctor lists them.`),
			notes
				.split('\n')
				.filter(Boolean)
				.slice(-SHOWN_AT_FIRST)
				.map((note) => h('p', 'faint', `${note[0].toUpperCase()}${note.slice(1)}.`)),
		);
	};
	fill(card, h('h2', '', 'Findings'), loading());
	return show;
}
