// Showing rows: as tables, as stacks, and what is missing from them.
import {tokenLink} from './cluster.js';
import {h, notice, table} from './dom.js';
import {clock, fieldsOf, get, itemsOf, numberOf, plural, text, textOf} from './values.js';

const FAILURES_SHOWN = 8;
const INLINE_CHARACTERS = 160;

/** @param {Value} frame */
export function frameText(frame) {
	const place = get(frame, 'native') ? 'native' : [text(frame, 'file'), text(frame, 'line')].filter(Boolean).join(':');
	return `${[text(frame, 'class'), text(frame, 'method')].filter(Boolean).join('.')}${place ? `(${place})` : ''}`;
}

/** @param {Value} frame */
export function isOfJdk(frame) {
	return /^(javax?|jdk|sun)\./.test(text(frame, 'class'));
}

/** @param {Row} row with `frames`, and perhaps the locks */
export function stack(row) {
	const frames = itemsOf(get(row, 'frames'));
	const locks = itemsOf(get(row, 'locks'));
	const owner = text(row, 'lock_owner') || text(row, 'waits_for');
	/** @param {number | null} index */
	const held = (index) =>
		locks
			.filter((lock) => get(lock, 'frame') === index)
			.map((lock) => h('li', 'warn', `\u00a0\u00a0holds ${text(lock, 'lock')}`));
	return h(
		'ol',
		'frames code',
		text(row, 'lock') && h('li', 'warn', `waits for ${text(row, 'lock')}`, owner && [', of ', tokenLink(owner)]),
		frames.map((frame, index) => [h('li', isOfJdk(frame) ? 'faint' : '', frameText(frame)), held(index)]),
		held(null),
		!frames.length && h('li', 'faint', 'It has no Java frames.'),
		get(row, 'truncated') === true && h('li', 'faint', '\u2026 and deeper frames'),
	);
}

/**
 * A long one is folded, and drawn when it is opened.
 * @param {Value} value
 * @returns {Content}
 */
export function cell(value) {
	if (value === null || typeof value !== 'object' || 'unit' in value) {
		return textOf(value);
	}
	if ('token' in value) {
		return tokenLink(value.token);
	}
	const isList = Array.isArray(value);
	const isStack = isList && get(value[0], 'method') !== null && fieldsOf(value[0]).some(([name]) => name === 'line');
	const parts = () =>
		isList
			? value.map((item) => (isStack ? frameText(item) : cell(item)))
			: fieldsOf(value).map(([name, item]) => [h('span', 'faint', `${name}: `), cell(item)]);
	if (!isStack && textOf(value).length <= INLINE_CHARACTERS) {
		return parts().map((part, index) => [index > 0 && ', ', part]);
	}
	const details = h(
		'details',
		{
			toggle() {
				if (details.children.length === 1) {
					details.append(
						h(
							'ul',
							isStack ? 'code' : '',
							parts().map((part) => h('li', '', part)),
						),
					);
				}
			},
		},
		h(
			'summary',
			'',
			isStack
				? `${frameText(value[0])}, of ${plural(value.length, 'frame')}`
				: isList
					? plural(value.length, 'item')
					: plural(fieldsOf(value).length, 'field'),
		),
	);
	return details;
}

/**
 * What failed, and what was cut off. Rows with the same error are told once, with the sum of their lost events.
 * @param {Answer} answer
 * @returns {Content}
 */
export function gaps(answer) {
	/** @type {Map<string, {objects: Set<string>, lost: number}>} */
	const errors = new Map();
	for (const row of (answer.rows || []).filter((each) => each.status !== 'ok')) {
		const error = `${row.status.replace('_', ' ')}: ${row.error}`;
		const {objects, lost} = errors.get(error) || {objects: new Set(), lost: 0};
		errors.set(error, {objects: objects.add(row.object || ''), lost: lost + (numberOf(get(row, 'count')) || 0)});
	}
	return [
		answer.error && notice(answer.error.includes('\n') ? 'alarm code' : 'alarm', answer.error),
		[...errors].slice(-FAILURES_SHOWN).map(([error, {objects, lost}]) => {
			const [first, ...others] = [...objects].filter(Boolean);
			return notice(
				'alarm',
				first && [tokenLink(first), others.length > 0 && ` and ${plural(others.length, 'other')}`, ': '],
				error,
				lost > 0 && ` (${plural(lost, 'event')})`,
			);
		}),
		errors.size > FAILURES_SHOWN && notice('alarm', `\u2026 and ${plural(errors.size - FAILURES_SHOWN, 'other error')}`),
		!!answer.omitted &&
			notice(
				'warn',
				`${plural(answer.omitted, 'more row')} came, which the console does not show; the command line would.`,
			),
	];
}

/** @param {Row[]} rows ok ones of one service */
export function rowsTable(rows) {
	const names = [...new Set(rows.flatMap((row) => row.columns.map(([name]) => name)))];
	const hasTime = rows.some((row) => row.time);
	const hasObject = rows.some((row) => row.object);
	/** @param {string} name */
	const markOf = (name) => {
		const values = rows.map((row) => get(row, name)).filter((value) => value !== null);
		return values.every((value) => numberOf(value) !== null)
			? '#'
			: values.every((value) => textOf(value).length < 32)
				? '='
				: '';
	};
	return table(
		[
			...(hasTime ? ['=time'] : []),
			...(hasObject ? ['=object'] : []),
			...(names.length ? names.map((name) => markOf(name) + name) : ['status']),
		],
		rows.map((row) => [
			...(hasTime ? [row.time ? clock(row.time) : ''] : []),
			...(hasObject ? [tokenLink(row.object || '')] : []),
			...(names.length ? names.map((name) => cell(get(row, name))) : [row.status]),
		]),
	);
}
