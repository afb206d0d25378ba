// The controls, the mouse and the keys.
'use strict';
/* global ROOT, ORIGINS, Tree, Graph, element, describeBox, describeMatches, listSources */

const TIP_OFFSET = 14;
const ROWS_AFTER_ZOOM = 20; // kept in view below the node
const ORIGIN_NAMES = ['application', 'JDK', 'no method', 'failed sample'];

/** @param {string} id */
function part(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} query plain text, or a regular expression between slashes. Either ignores case
 * @returns {(name: string) => boolean}
 */
function compileQuery(query) {
	if (/^\/.+\/$/.test(query)) {
		const pattern = new RegExp(query.slice(1, -1), 'i');
		return (name) => pattern.test(name);
	}
	const text = query.toLowerCase();
	return (name) => text !== '' && name.toLowerCase().includes(text);
}

class Page {
	/** @param {Profile} profile */
	constructor(profile) {
		const tree = new Tree(profile);
		this.tree = tree;
		this.canvas = /** @type {HTMLCanvasElement} */ (part('graph'));
		this.search = /** @type {HTMLInputElement} */ (part('search'));
		this.split = /** @type {HTMLInputElement} */ (part('split'));
		this.menu = /** @type {HTMLSelectElement} */ (part('shown'));
		this.graph = new Graph(tree, this.canvas, part('extent'), part('scroller'));
		this.choices = [tree.whole, ...(tree.isComparison ? tree.groups : []), ...tree.sources];
		/** @type {number[]} the nodes that were zoomed to, the present one last */
		this.zooms = [];
		/** @type {Box | undefined} where the mouse or the keys point */
		this.cursor = undefined;
		this.nextMatch = 0;
		this.showHeader();
		this.listen();
		this.update();
	}

	get shown() {
		return this.choices[this.menu.selectedIndex];
	}

	get zoom() {
		return this.zooms[this.zooms.length - 1] || ROOT;
	}

	get panes() {
		const {shown, tree} = this;
		return !this.split.checked || tree.sources.includes(shown) ? [shown] :
			tree.sources.filter((source) => shown.group < 0 || source.group === shown.group);
	}

	showHeader() {
		const {title, summary, began, gaps, notes, noun, sources} = this.tree.profile;
		document.title = title;
		part('title').textContent = title;
		part('summary').textContent = began ? `${began.slice(0, 19).replace('T', ' ')} UTC: ${summary}` : summary;
		for (const gap of gaps) {
			part('notes').appendChild(element('li', `Missing: ${gap}`)).className = 'gap';
		}
		part('notes').append(...notes.map((note) => element('li', `Note: ${note}`)));
		part('split-text').textContent = `Split by ${noun}`;
		this.menu.append(...this.choices.map((series, index) => {
			const isGroup = this.tree.groups.includes(series);
			return element('option', !index ? `All ${noun}s` : isGroup ? `Group: ${series.label}` : series.label);
		}));
		this.menu.hidden = part('splitting').hidden = sources.length < 2;
	}

	showLegend() {
		const {groups, origins} = this.tree.profile;
		const entries = this.tree.isComparison ?
			[['more', `more in ${groups[0]}`], ['same', 'the same share'], ['less', `more in ${groups[1]}`]] :
			ORIGINS.map((origin, index) => [origin, ORIGIN_NAMES[index]]).filter((_, index) => origins.includes(`${index}`));
		part('legend').replaceChildren(...entries.map(([colour, text]) => {
			const swatch = element('span');
			swatch.style.background = this.graph.colour(colour);
			return element('li', swatch, text);
		}));
	}

	listen() {
		const {canvas, graph} = this;
		canvas.addEventListener('mousemove', (event) => {
			this.point(graph.boxAt(event.offsetX, event.offsetY), {x: event.clientX, y: event.clientY + TIP_OFFSET});
		});
		canvas.addEventListener('mouseleave', () => this.point(undefined));
		canvas.addEventListener('click', (event) => this.choose(graph.boxAt(event.offsetX, event.offsetY)));
		canvas.addEventListener('focus', () => {
			if (!this.cursor && canvas.matches(':focus-visible')) {
				this.moveTo(graph.boxOf(this.zoom));
			}
		});
		canvas.addEventListener('blur', () => this.point(undefined));
		document.addEventListener('keydown', (event) => {
			if (!event.ctrlKey && !event.metaKey && !event.altKey && this.press(event.key, event.target)) {
				event.preventDefault();
			}
		});
		this.search.addEventListener('input', () => this.find());
		this.menu.addEventListener('change', () => this.update());
		this.split.addEventListener('change', () => this.update());
		part('reset').addEventListener('click', () => this.zoomTo(ROOT));
		part('scroller').addEventListener('scroll', () => graph.draw(this.cursor));
		part('scroller').addEventListener('wheel', () => this.point(undefined), {passive: true});
		new ResizeObserver(() => this.layOut()).observe(part('scroller'));
		matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.update());
	}

	/**
	 * Says whether the key meant something.
	 * @param {string} key
	 * @param {EventTarget | null} target
	 */
	press(key, target) {
		const isInGraph = target === this.canvas || target === document.body;
		if (key === (target === this.search ? 'Enter' : 'n') && target !== this.menu) {
			this.goToMatch();
		} else if (target === this.search || target === this.menu) {
			return false;
		} else if (key === '/') {
			this.search.focus();
			this.search.select();
		} else if (key === 's') {
			this.split.click();
		} else if (key === 'Escape' || key === 'Backspace') {
			this.goBack();
		} else if (isInGraph && key.startsWith('Arrow')) {
			this.moveTo(this.cursor ? this.graph.neighbour(this.cursor, key) : this.graph.boxOf(this.zoom));
		} else if (isInGraph && key === 'Enter') {
			this.choose(this.cursor);
		} else {
			return false;
		}
		return true;
	}

	layOut() {
		const before = this.cursor;
		this.graph.layOut(this.panes, this.zoom);
		this.cursor = before && this.graph.boxOf(before.node, before.series);
		this.graph.draw(this.cursor);
	}

	update() {
		while (this.zooms.length && !this.tree.weigh(this.shown, this.zoom)) {
			this.zooms.pop();
		}
		part('reset').toggleAttribute('disabled', this.zoom === ROOT);
		this.find();
		this.layOut();
		this.showLegend();
		this.point(this.cursor);
	}

	find() {
		const matched = part('matched');
		try {
			this.tree.search(compileQuery(this.search.value));
			matched.textContent = this.search.value && describeMatches(this.tree, this.shown);
			matched.className = '';
		} catch (error) {
			this.tree.search(() => false);
			matched.textContent = /** @type {SyntaxError} */ (error).message;
			matched.className = 'wrong';
		}
		this.nextMatch = 0;
		this.graph.draw(this.cursor);
	}

	/**
	 * @param {Box | undefined} box
	 * @param {{x: number, y: number}} [corner] of the tooltip, if there is to be one
	 */
	point(box, corner) {
		const tip = part('tip');
		const lines = box ? describeBox(this.tree, box) : this.shown.total ? [] : ['There are no samples.'];
		if (box !== this.cursor) {
			this.cursor = box;
			this.graph.draw(box);
		}
		if (part('status').textContent !== lines.join(' · ')) {
			part('status').textContent = lines.join(' · ');
		}
		this.canvas.style.cursor = box ? 'pointer' : '';
		tip.hidden = !box || !corner;
		if (box && corner) {
			tip.replaceChildren(...lines.map((line) => element('p', line)), listSources(this.tree, box.node));
			const above = corner.y - tip.offsetHeight - 2 * TIP_OFFSET;
			tip.style.left = `${Math.max(0, Math.min(corner.x + TIP_OFFSET, innerWidth - tip.offsetWidth - TIP_OFFSET))}px`;
			tip.style.top = `${corner.y + tip.offsetHeight < innerHeight ? corner.y + 2 : Math.max(above, 0)}px`;
		}
	}

	/** @param {Box | undefined} box */
	moveTo(box) {
		if (box) {
			this.cursor = box;
			this.canvas.focus({preventScroll: true});
			this.graph.reveal(box.row, 2);
			this.graph.draw(box);
			this.point(box, this.graph.cornerOf(box));
		}
	}

	/**
	 * The top of a pane opens that source alone.
	 * @param {Box | undefined} box
	 */
	choose(box) {
		if (box && box.node === ROOT && box.series !== this.shown) {
			this.menu.selectedIndex = this.choices.indexOf(box.series);
			this.update();
		} else if (box) {
			this.zoomTo(box.node);
		}
	}

	/** @param {number} node */
	zoomTo(node) {
		if (node !== this.zoom) {
			this.zooms = node === ROOT ? [] : [...this.zooms, node];
		}
		this.update();
		this.graph.reveal(this.tree.depth[node], ROWS_AFTER_ZOOM);
	}

	goBack() {
		if (this.zooms.length) {
			this.zooms.pop();
		} else {
			this.menu.selectedIndex = 0;
		}
		this.zoomTo(this.zoom);
	}

	/** A match that is too narrow to see, or outside the zoom, is zoomed to. */
	goToMatch() {
		const matches = this.tree.listMatches(this.shown);
		if (matches.length) {
			const index = this.nextMatch % matches.length;
			if (!this.graph.boxOf(matches[index])) {
				this.zoomTo(matches[index]);
			}
			this.moveTo(this.graph.boxOf(matches[index]));
			this.nextMatch = index + 1;
		}
	}
}

new Page(JSON.parse(part('profile').textContent || ''));
