// Laying the tree out as boxes, and drawing those that are in view.
'use strict';
/* global ROOT */
/* exported ORIGINS, Graph */

/** @typedef {{node: number, series: Series, x: number, width: number, row: number}} Box */
/**
 * A run of narrow siblings.
 * @typedef {{first: number, end: number, series: Series, x: number, width: number, row: number}} Crowd
 */

const ROW_HEIGHT = 18;
const NARROWEST = 0.5; // pixels; this bounds the work, however many stacks there are
const PANE_GAP = 6;
const TEXT_MARGIN = 3;
const DOUBTFUL_SAMPLES = 4; // a difference that rests on so few is half as strong in colour
const FONT = '12px system-ui, sans-serif';
/** In the order of `enum origin`. */
const ORIGINS = ['application', 'jdk', 'pseudo', 'failed'];

class Graph {
	/**
	 * @param {Tree} tree
	 * @param {HTMLCanvasElement} canvas
	 * @param {HTMLElement} extent the canvas's parent, which is as tall as the whole graph
	 * @param {HTMLElement} scroller
	 */
	constructor(tree, canvas, extent, scroller) {
		this.tree = tree;
		this.canvas = canvas;
		this.extent = extent;
		this.scroller = scroller;
		this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
		/** @type {Box[][]} each from left to right */
		this.rows = [];
		/** @type {Crowd[]} drawn as one, or their room would pass for their caller's own time */
		this.crowds = [];
		this.zoom = ROOT;
		/** @type {Map<string, string>} */
		this.theme = new Map();
	}

	/**
	 * Puts the panes side by side, each as wide as its weight in the node.
	 * @param {Series[]} panes
	 * @param {number} zoom
	 */
	layOut(panes, zoom) {
		const tree = this.tree;
		const present = panes.filter((series) => tree.weigh(series, zoom) > 0);
		// A comparison is of shares, so a busier source must not look wider.
		const sizes = present.map((series) => (tree.isComparison ? tree.share(series, zoom) : tree.weigh(series, zoom)));
		const sum = sizes.reduce((a, b) => a + b, 0);
		const gap = Math.min(PANE_GAP, this.scroller.clientWidth / 10 / present.length);
		const room = this.scroller.clientWidth - gap * (present.length - 1);
		let x = 0;

		this.rows = [];
		this.crowds = [];
		this.zoom = zoom;
		present.forEach((series, index) => {
			const width = room * sizes[index] / sum;
			for (let node = zoom; node !== ROOT;) {
				node = tree.parent[node];
				this.place({node, series, x, width, row: tree.depth[node]});
			}
			this.placeSubtree({node: zoom, series, x, width, row: tree.depth[zoom]});
			x += width + gap;
		});
		this.extent.style.height = `${Math.max((this.rows.length + 1) * ROW_HEIGHT, this.scroller.clientHeight)}px`;
	}

	/** @param {Box} box */
	place(box) {
		while (this.rows.length <= box.row) {
			this.rows.push([]);
		}
		this.rows[box.row].push(box);
	}

	/**
	 * By a queue, since stacks can be deeper than a script may recurse.
	 * @param {Box} top
	 */
	placeSubtree(top) {
		const tree = this.tree;
		const series = top.series;
		const scale = top.width / tree.weigh(series, top.node);
		const queue = [top];
		for (const box of queue) {
			const row = box.row + 1;
			let crowd = {first: box.node + 1, end: 0, series, x: box.x, width: 0, row};
			this.place(box);
			for (let node = box.node + 1; node < tree.end[box.node]; node = tree.end[node]) {
				const width = tree.weigh(series, node) * scale;
				if (width >= NARROWEST) {
					const x = crowd.x + crowd.width;
					queue.push({node, series, x, width, row});
					this.placeCrowd(crowd);
					crowd = {first: tree.end[node], end: 0, series, x: x + width, width: 0, row};
				} else {
					crowd.end = tree.end[node];
					crowd.width += width;
				}
			}
			this.placeCrowd(crowd);
		}
	}

	/** @param {Crowd} crowd */
	placeCrowd(crowd) {
		if (crowd.width >= NARROWEST) {
			this.crowds.push(crowd);
		}
	}

	/**
	 * @param {number} x
	 * @param {number} y both from the canvas's corner
	 */
	boxAt(x, y) {
		const row = this.rows[Math.floor((y + this.scroller.scrollTop) / ROW_HEIGHT)] || [];
		return row.find((box) => x >= box.x && x < box.x + Math.max(box.width, 1));
	}

	/**
	 * In that pane if it is there, or else in any.
	 * @param {number} node
	 * @param {Series} [series]
	 * @returns {Box | undefined}
	 */
	boxOf(node, series) {
		const boxes = (this.rows[this.tree.depth[node]] || []).filter((box) => box.node === node);
		return boxes.find((box) => box.series === series) || boxes[0];
	}

	/**
	 * Down leads to the widest callee.
	 * @param {Box} from
	 * @param {string} key
	 * @returns {Box | undefined}
	 */
	neighbour(from, key) {
		const row = this.rows[from.row];
		if (key === 'ArrowUp') {
			return this.boxOf(this.tree.parent[from.node], from.series);
		}
		if (key === 'ArrowDown') {
			return (this.rows[from.row + 1] || [])
				.filter((box) => box.series === from.series && this.tree.parent[box.node] === from.node)
				.sort((a, b) => b.width - a.width)[0];
		}
		return row[row.indexOf(from) + (key === 'ArrowLeft' ? -1 : 1)];
	}

	/**
	 * Scrolls to a row, unless it is in view with that many below it.
	 * @param {number} row
	 * @param {number} below
	 */
	reveal(row, below) {
		const {scrollTop, clientHeight} = this.scroller;
		const bottom = (Math.min(row + below, this.rows.length - 1) + 1) * ROW_HEIGHT;
		this.scroller.scrollTop = Math.min(Math.max(scrollTop, bottom - clientHeight), Math.max(row - 2, 0) * ROW_HEIGHT);
	}

	/**
	 * The bottom left corner of a box, in the window.
	 * @param {Box} box
	 */
	cornerOf(box) {
		const {left, top} = this.canvas.getBoundingClientRect();
		return {x: left + box.x, y: top + (box.row + 1) * ROW_HEIGHT - this.scroller.scrollTop};
	}

	/** @param {string} name of a property in page.css */
	themed(name) {
		const value = this.theme.get(name) || getComputedStyle(this.canvas).getPropertyValue(`--${name}`).trim();
		this.theme.set(name, value);
		return value;
	}

	/**
	 * @param {string} name
	 * @param {number} strength from 0, which is the grey of no difference, to 1
	 * @param {number} shift of the hue
	 */
	colour(name, strength = 1, shift = 0) {
		const [hue, saturation, lightness] = this.themed(name).split(' ').map(Number);
		const grey = Number(this.themed('same').split(' ')[2]);
		return `hsl(${hue + shift}, ${saturation * Math.sqrt(strength)}%, ${grey + (lightness - grey) * strength}%)`;
	}

	/** @param {Box} box */
	colourOf({node, series}) {
		const tree = this.tree;
		if (node === ROOT || tree.matches(node)) {
			return this.colour(node === ROOT ? 'root' : 'match');
		}
		if (tree.isComparison) {
			const [these, against] = tree.sides(series).map((side) => tree.share(side, node));
			const samples = tree.sides(series).reduce((sum, side) => sum + tree.weigh(side, node, side.samples), 0);
			const difference = Math.abs(these - against) / (these + against) || 0;
			return this.colour(these > against ? 'more' : 'less', difference * samples / (samples + DOUBTFUL_SAMPLES));
		}
		// A method has the same shade wherever it is.
		const frame = tree.frame[node];
		return this.colour(ORIGINS[Number(tree.profile.origins[frame])], 1, frame * 7 % 13 - 6);
	}

	/**
	 * The package goes first, and then the end.
	 * @param {Box} box
	 */
	labelOf({node, series, width}) {
		const room = width - 2 * TEXT_MARGIN;
		const name = node === ROOT ? series.label : this.tree.profile.names[this.tree.frame[node]];
		const fits = (/** @type {string} */ text) => this.pen.measureText(text).width <= room;
		const short = node === ROOT || fits(name) ? name : name.replace(/^(\[?)(?:[a-z_][\w]*\.)+(?=.*[.\]])/, '$1');
		if (fits(short)) {
			return short;
		}
		let length = Math.floor(short.length * room / this.pen.measureText(short).width);
		while (length > 1 && !fits(`${short.slice(0, length)}…`)) {
			length--;
		}
		return length > 1 ? `${short.slice(0, length)}…` : '';
	}

	/** @param {Box | undefined} marked */
	draw(marked) {
		const {clientWidth, clientHeight, scrollTop} = this.scroller;
		const {canvas, pen} = this;
		const first = Math.floor(scrollTop / ROW_HEIGHT);

		this.theme.clear();
		canvas.width = Math.round(clientWidth * devicePixelRatio);
		canvas.height = Math.round(clientHeight * devicePixelRatio);
		canvas.style.width = `${clientWidth}px`;
		canvas.style.height = `${clientHeight}px`;
		pen.scale(devicePixelRatio, devicePixelRatio);
		pen.translate(0, -scrollTop);
		pen.font = FONT;
		pen.textBaseline = 'middle';
		for (const box of this.rows.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 1).flat()) {
			const y = box.row * ROW_HEIGHT;
			pen.globalAlpha = box.row < this.tree.depth[this.zoom] ? 0.45 : 1;
			pen.fillStyle = this.colourOf(box);
			pen.fillRect(box.x, y, box.width > 3 ? box.width - 1 : box.width, ROW_HEIGHT - 1);
			pen.globalAlpha = 1;
			if (box.width > ROW_HEIGHT) {
				pen.fillStyle = this.themed('ink');
				pen.fillText(this.labelOf(box), box.x + TEXT_MARGIN, y + ROW_HEIGHT / 2);
			}
		}
		for (const crowd of this.crowds.filter(({row}) => row >= first && row * ROW_HEIGHT < scrollTop + clientHeight)) {
			pen.fillStyle = this.colour(this.tree.hasMatchWithin(crowd.series, crowd.first, crowd.end) ? 'match' : 'root');
			pen.fillRect(crowd.x, crowd.row * ROW_HEIGHT, crowd.width, ROW_HEIGHT / 3);
		}
		if (marked) {
			pen.strokeStyle = this.themed('ink');
			pen.lineWidth = 2;
			pen.strokeRect(marked.x + 1, marked.row * ROW_HEIGHT + 1, Math.max(marked.width - 3, 1), ROW_HEIGHT - 3);
		}
	}
}
