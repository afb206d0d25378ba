// What the tabs of a JVM's page share.
import {h} from './dom.js';
import {remember} from './route.js';
import {gaps} from './rows.js';

/**
 * The page's head has told of a JVM that is not attached.
 * @param {Answer} answer
 */
export function agentGaps(answer) {
	const rows = answer.rows || [];
	return rows.length && rows.every((row) => row.status === 'not_attached')
		? h('p', 'faint', 'This needs the agent.')
		: gaps(answer);
}

/**
 * @param {URLSearchParams} query
 * @param {string} placeholder
 * @param {() => void} onChange
 */
export function filterBox(query, placeholder, onChange) {
	const box = h('input', {
		type: 'search',
		'aria-label': 'Filter',
		placeholder,
		value: query.get('q'),
		input() {
			remember({q: box.value});
			onChange();
		},
	});
	return {box, admits: (/** @type {string} */ words) => words.toLowerCase().includes(box.value.toLowerCase())};
}
