// Making elements. Every string becomes text, so nothing from a JVM can be markup.

const SVG = 'http://www.w3.org/2000/svg';
// eslint-disable-next-line no-control-regex
const HIDDEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

/**
 * Spells out controls, and the marks that would turn the text around them.
 * @param {string} text
 */
export function visible(text) {
	return text.replace(HIDDEN, (mark) => '\\u' + mark.charCodeAt(0).toString(16).padStart(4, '0'));
}

/**
 * @param {Element} parent
 * @param {Content} content
 */
function add(parent, content) {
	if (Array.isArray(content)) {
		content.forEach((each) => add(parent, each));
	} else if (content) {
		parent.append(typeof content === 'string' ? visible(content) : content);
	}
}

/** @typedef {Record<string, string | number | boolean | null | ((event: any) => unknown)>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes a function listens to the event of that name, and false or null is left out
 * @param {Content} content
 */
function dress(element, attributes, content) {
	for (const [name, value] of Object.entries(attributes)) {
		if (typeof value === 'function') {
			element.addEventListener(name, value);
		} else if (value !== false && value !== null) {
			element.setAttribute(name, value === true ? '' : String(value));
		}
	}
	add(element, content);
	return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes a string is the class
 * @param {...Content} content
 */
export function h(tag, attributes, ...content) {
	return dress(
		document.createElement(tag),
		typeof attributes === 'string' ? {class: attributes || null} : attributes,
		content,
	);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {...Content} content
 */
export function svg(tag, attributes, ...content) {
	return dress(document.createElementNS(SVG, tag), attributes, content);
}

/**
 * Replaces what it holds. The keyboard stays on the link, or the element with an id, that it was on.
 * @param {Element} parent
 * @param {...Content} content
 */
export function fill(parent, ...content) {
	const focused = parent.contains(document.activeElement) ? document.activeElement : null;
	const key = ['id', 'href'].find((name) => focused && focused.hasAttribute(name));
	parent.textContent = '';
	add(parent, content);
	const heir =
		focused && parent.contains(focused)
			? focused
			: focused && key && parent.querySelector(`[${key}="${CSS.escape(focused.getAttribute(key) || '')}"]`);
	if (heir instanceof HTMLElement || heir instanceof SVGElement) {
		heir.focus({preventScroll: true});
	}
}

/**
 * Puts these elements in it, and touches nothing if they are there already.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
	if (children.length !== parent.children.length || children.some((child, index) => parent.children[index] !== child)) {
		fill(parent, children);
	}
}

/**
 * Fills it only if what it shows has changed, so that a selection in it lasts.
 * @param {HTMLElement} parent
 * @param {unknown} state
 * @param {() => Content} draw
 */
export function refresh(parent, state, draw) {
	const key = JSON.stringify(state);
	if (drawn.get(parent) !== key) {
		drawn.set(parent, key);
		fill(parent, draw());
	}
}

/** @type {WeakMap<HTMLElement, string>} */
const drawn = new WeakMap();

/**
 * @param {'faint' | 'good' | 'warn' | 'alarm' | 'alarm code'} tone
 * @param {...Content} content
 */
export function notice(tone, ...content) {
	return h('p', `notice ${tone}`, content);
}

/** @param {number} share of the widest */
export function bar(share) {
	const element = h('div', 'bar');
	element.style.width = `${100 * share}%`;
	return element;
}

export function loading() {
	return h('p', 'faint loading', 'Loading\u2026');
}

/**
 * @param {string} label
 * @param {() => unknown} act it may be asynchronous, and then the button waits for it
 * @param {Attributes} [attributes]
 */
export function button(label, act, attributes = {}) {
	const element = h(
		'button',
		{
			type: 'button',
			...attributes,
			async click() {
				if (!element.hasAttribute('aria-busy')) {
					element.setAttribute('aria-busy', 'true');
					await act();
					element.removeAttribute('aria-busy');
				}
			},
		},
		label,
	);
	return element;
}

/**
 * @param {string[]} headings one that begins with # is of numbers, and one with = of text that is not to wrap
 * @param {Content[][]} rows
 */
export function table(headings, rows) {
	const kinds = headings.map((heading) => (heading[0] === '#' ? 'number' : heading[0] === '=' ? 'brief' : ''));
	return h(
		'div',
		{class: 'scroll', tabindex: 0},
		h(
			'table',
			'',
			h(
				'thead',
				'',
				h(
					'tr',
					'',
					headings.map((heading, index) => h('th', kinds[index], heading.slice(kinds[index] ? 1 : 0))),
				),
			),
			h(
				'tbody',
				'',
				rows.map((cells) =>
					h(
						'tr',
						'',
						cells.map((cell, index) => h('td', kinds[index], cell)),
					),
				),
			),
		),
	);
}

/** @param {[string, Content][]} pairs one with no content is left out */
export function facts(pairs) {
	return h(
		'dl',
		'facts',
		pairs.map(([name, content]) => content && h('div', '', h('dt', '', name), h('dd', '', content))),
	);
}
