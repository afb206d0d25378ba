// Reading rows, and writing their values for people.

const SIZES = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
/** @type {[string, number][]} */
const DURATIONS = [
	['d', 864e11],
	['h', 36e11],
	['min', 6e10],
	['s', 1e9],
	['ms', 1e6],
	['\u00b5s', 1e3],
	['ns', 1],
];

/** @param {number} number */
function brief(number) {
	return String(Math.abs(number) >= 100 ? Math.round(number) : Number(number.toPrecision(3)));
}

/**
 * @param {number | null | undefined} number bytes, nanoseconds, a fraction, or milliseconds since 1970
 * @param {Unit} unit
 */
export function amount(number, unit) {
	if (number === null || number === undefined) {
		return '\u2013';
	}
	const size = Math.abs(number);
	if (unit === 'size') {
		const power = Math.min(SIZES.length - 1, Math.floor(Math.log2(size || 1) / 10));
		return power < 0 ? '0 B' : `${brief(number / 1024 ** power)} ${SIZES[power]}`;
	}
	if (unit === 'duration') {
		const [name, scale] = DURATIONS.find((each) => size >= each[1]) || ['s', 1];
		return `${brief(number / scale)} ${name}`;
	}
	if (unit === 'share') {
		return `${size >= 0.1 ? Math.round(number * 100) : Number((number * 100).toFixed(size >= 0.01 ? 1 : 2))}%`;
	}
	if (unit === 'time') {
		return new Date(number).toLocaleString('sv');
	}
	return size >= 1000 ? Math.round(number).toLocaleString('en') : brief(number);
}

/** @param {number} time in milliseconds */
export function clock(time) {
	return new Date(time).toLocaleTimeString('sv');
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
	return `${amount(count, 'count')} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {Value} value */
export function fieldsOf(value) {
	return value && typeof value === 'object' && 'record' in value ? value.record : [];
}

/** @param {Value} value */
export function itemsOf(value) {
	return Array.isArray(value) ? value : [];
}

/**
 * @param {Row | Value | undefined} holder a row or a record
 * @param {string} name
 * @returns {Value}
 */
export function get(holder, name) {
	const fields = holder && typeof holder === 'object' && 'columns' in holder ? holder.columns : fieldsOf(holder || null);
	const field = fields.find((each) => each[0] === name);
	return field ? field[1] : null;
}

/** @param {Value} value */
export function numberOf(value) {
	return typeof value === 'number' ? value : value && typeof value === 'object' && 'unit' in value ? value.number : null;
}

/**
 * @param {Value} value
 * @returns {Unit}
 */
export function unitOf(value) {
	return value && typeof value === 'object' && 'unit' in value ? value.unit : 'count';
}

/**
 * @param {Value} value
 * @returns {string}
 */
export function textOf(value) {
	if (value === null || typeof value !== 'object') {
		return value === null ? '\u2013' : String(value);
	}
	if (Array.isArray(value)) {
		return `[${value.map(textOf).join(', ')}]`;
	}
	return 'token' in value
		? value.token
		: 'unit' in value
			? amount(value.number, value.unit)
			: `{${value.record.map(([name, each]) => `${name}: ${textOf(each)}`).join(', ')}}`;
}

/**
 * Empty where it is null.
 * @param {Row | Value | undefined} holder
 * @param {string} name
 */
export function text(holder, name) {
	const value = get(holder, name);
	return value === null ? '' : textOf(value);
}

/**
 * @param {Answer} answer
 * @param {string} service
 */
export function okRows(answer, service) {
	return (answer.rows || []).filter((row) => row.service === service && row.status === 'ok');
}

/** Puts worker-2 before worker-10. */
export const compareText = new Intl.Collator('en', {numeric: true}).compare;
