// The fragment of the URL says all that a view shows, so that it can be pasted to someone else.

/** @param {string} part */
function decode(part) {
	try {
		return decodeURIComponent(part);
	} catch (malformed) {
		return part;
	}
}

/** @returns {Route} */
export function currentRoute() {
	const [path, ...rest] = location.hash.slice(1).split('?');
	return {parts: path.split('/').filter(Boolean).map(decode), query: new URLSearchParams(rest.join('?'))};
}

/**
 * @param {(string | number)[]} parts
 * @param {Record<string, string>} [query] what is empty is left out
 */
export function href(parts, query = {}) {
	const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
	return `#/${parts.map(encodeURIComponent).join('/')}${search ? '?' : ''}${search}`;
}

/**
 * For a choice that the view has shown already. It adds no step to the history.
 * @param {Record<string, string>} changes
 */
export function remember(changes) {
	const {parts, query} = currentRoute();
	history.replaceState(null, '', href(parts, {...Object.fromEntries(query), ...changes}));
}
