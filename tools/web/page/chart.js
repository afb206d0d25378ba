// A chart over time. The library is given only numbers, and the names of series stay in a legend of our own.
import {fill, h} from './dom.js';
import {amount, clock} from './values.js';

const NARROWEST_MILLISECONDS = 60000;

// The library writes the labels of its axes as markup. The policy lets through only what cannot be any.
if ('trustedTypes' in window) {
	trustedTypes.createPolicy('default', {createHTML: (text) => (/[<>&]/.test(text) ? '' : text)});
}
Dygraph.PLUGINS.splice(Dygraph.PLUGINS.indexOf(Dygraph.Plugins.Legend), 1);

/** @param {string} name */
function styleOf(name) {
	return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

/**
 * @typedef {object} Plan
 * @property {string} title
 * @property {Unit} unit
 * @property {string} [remark] beside the title
 * @property {string} [empty] in place of a chart with no figure
 * @property {'stacked' | 'points'} [shape]
 */

export class Chart {
	/** @param {Plan} plan */
	constructor(plan) {
		this.plan = plan;
		this.colours = styleOf('--series').split(' ');
		this.plot = h('div', {class: 'plot', role: 'img', 'aria-label': plan.title});
		this.legend = h('ul', 'legend');
		this.element = h(
			'figure',
			'card',
			h('h2', '', plan.title, plan.remark && h('span', 'faint', ` ${plan.remark}`)),
			this.plot,
			this.legend,
		);
		/** @type {Dygraph | null} */
		this.graph = null;
		/** @type {string[]} */
		this.names = [];
		/** @type {number[]} */
		this.times = [];
		/** @type {Sample[]} */
		this.samples = [];
		/** @type {number | null} the sample under the mouse */
		this.pointed = null;
	}

	showLegend() {
		const {pointed, samples} = this;
		// A pause is a point, so the latest may be a while ago.
		const candidates =
			pointed !== null && samples[pointed]
				? [samples[pointed]]
				: this.plan.shape === 'points'
					? [...samples].reverse()
					: samples.slice(-1);
		fill(
			this.legend,
			this.names.map((name, index) => {
				const swatch = h('i', '');
				const sample = candidates.find((each) => each[index] !== null);
				swatch.style.background = this.colours[index % this.colours.length];
				return (
					samples.some((each) => each[index] !== null) &&
					h('li', '', swatch, h('span', 'faint', `${name} `), amount(sample ? sample[index] : null, this.plan.unit))
				);
			}),
			pointed !== null && h('li', 'faint end', clock(this.times[pointed])),
		);
	}

	/** @param {number | null} index */
	point(index) {
		this.pointed = index;
		this.showLegend();
	}

	options() {
		const {unit, shape} = this.plan;
		const rule = styleOf('--rule');
		return {
			colors: this.colours,
			stackedGraph: shape === 'stacked',
			stackedGraphNaNFill: 'none',
			drawPoints: shape === 'points',
			pointSize: 2,
			strokeWidth: shape === 'points' ? 0 : 1.5,
			fillAlpha: 0.25,
			includeZero: true,
			interactionModel: {},
			rightGap: 18,
			gridLineColor: rule,
			axisLineColor: rule,
			labelsKMG2: unit === 'size',
			axisLabelFontSize: 11,
			axes: {
				x: {
					drawGrid: false,
					pixelsPerLabel: 80,
					axisLabelFormatter: (/** @type {Date} */ date) => clock(Number(date)).replace(/:00$/, ''),
				},
				y: {
					axisLabelWidth: 52,
					pixelsPerLabel: 30,
					axisLabelFormatter: (/** @type {number} */ number) => amount(number, unit),
				},
			},
			highlightCallback: (/** @type {unknown[]} */ ...given) => this.point(Number(given[3])),
			unhighlightCallback: () => this.point(null),
		};
	}

	/**
	 * Call it once the element is in the page.
	 * @param {string[]} names
	 * @param {number[]} times
	 * @param {Sample[]} samples for each time, a figure for each name
	 */
	show(names, times, samples) {
		Object.assign(this, {names, times, samples});
		const figures = samples.flat().filter((figure) => figure !== null);
		this.showLegend();
		if (!figures.length) {
			this.close();
			fill(this.plot, h('p', 'faint', this.plan.empty || 'No figures yet.'));
			return;
		}
		const end = times[times.length - 1];
		const data = {
			file: samples.map((sample, index) => [new Date(times[index]), ...sample]),
			labels: ['time', ...names.map((name, index) => `series ${index}`)],
			dateWindow: [Math.min(times[0], end - NARROWEST_MILLISECONDS), end],
			valueRange: figures.some(Boolean)
				? null
				: [0, this.plan.unit === 'share' ? 0.01 : this.plan.unit === 'size' ? 1024 : 4],
		};
		if (this.graph) {
			this.graph.resize();
			this.graph.updateOptions(data);
		} else {
			this.graph = new Dygraph(this.plot, data.file, {...this.options(), ...data});
		}
	}

	close() {
		if (this.graph) {
			this.graph.destroy();
		}
		this.graph = null;
	}
}
