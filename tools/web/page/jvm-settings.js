// A JVM's flags and system properties.
import {fill, h, loading, table} from './dom.js';
import {agentGaps, filterBox} from './jvm-tab.js';
import {remember} from './route.js';
import {compareText, get, okRows, text} from './values.js';

/**
 * @param {HTMLElement} area
 * @param {string} token
 * @param {URLSearchParams} query
 * @returns {View}
 */
export function showSettings(area, token, query) {
	const result = h('div', 'stack', loading());
	/** @type {Answer | null} */
	let answer = null;
	/**
	 * @param {string} heading
	 * @param {Row[]} all
	 */
	const card = (heading, all) => {
		const rows = all
			.filter((row) => filter.admits(`${text(row, 'name')} ${text(row, 'value')}`))
			.sort((a, b) => compareText(text(a, 'name'), text(b, 'name')));
		return h(
			'section',
			'card',
			h('h2', '', heading),
			!rows.length
				? h('p', 'faint', 'None matches.')
				: table(
						['=name', 'value'],
						rows.map((row) => [
							[text(row, 'name'), get(row, 'writable') === true && [' ', h('span', 'tag faint', 'writable')]],
							h('code', '', text(row, 'value')),
						]),
					),
		);
	};
	const show = () =>
		answer &&
		fill(
			result,
			agentGaps(answer),
			(answer.rows || []).some((row) => row.status === 'ok') &&
				h(
					'div',
					'halves',
					card(
						'Flags',
						okRows(answer, 'jvm_get_flags').filter((row) => defaults.checked || get(row, 'changed')),
					),
					card('System properties, with secrets masked', okRows(answer, 'jvm_get_properties')),
				),
		);
	const filter = filterBox(query, 'Filter by name or value', show);
	const defaults = h('input', {
		type: 'checkbox',
		checked: query.has('all'),
		change() {
			remember({all: defaults.checked ? '1' : ''});
			show();
		},
	});
	fill(area, h('div', 'line', filter.box, h('label', '', defaults, ' Flags that have their defaults too')), result);
	return {
		title: '',
		feeds: {
			[`settings/${token}`](/** @type {Answer} */ latest) {
				answer = latest;
				show();
			},
		},
	};
}
