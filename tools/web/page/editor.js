// Where a request is written, with completion of services, $fields and tokens.
import {cluster} from './cluster.js';
import {fill, h} from './dom.js';
import {get, itemsOf, okRows, text} from './values.js';

const CHOICES_SHOWN = 10;
const SELECTORS = ['nodes', 'jvms', 'threads', 'virtual_threads', 'classes', 'methods'];
const AGGREGATORS = ['count', 'sum', 'min', 'max', 'avg', 'hist'];

/** @typedef {{word: string, label: string, note: string}} Choice */

export class Editor {
	/**
	 * @param {string} script
	 * @param {() => void} run
	 */
	constructor(script, run) {
		/** @type {Row[]} */
		this.services = [];
		/** @type {Choice[]} */
		this.choices = [];
		this.index = 0;
		this.list = h('ul', {id: 'choices', role: 'listbox', 'aria-label': 'Completions', hidden: true});
		this.area = h('textarea', {
			id: 'script',
			'aria-label': 'Request',
			'aria-controls': 'choices',
			'aria-autocomplete': 'list',
			spellcheck: 'false',
			placeholder: ':jvm_get_memory([])',
			input: () => this.suggest(false),
			blur: () => this.offer([]),
			keydown: (event) => this.press(event, run),
		});
		this.area.value = script;
		this.element = h('div', 'editor', this.area, this.list);
	}

	/** @param {Answer} answer */
	takeServices(answer) {
		this.services = answer.rows ? okRows(answer, 'services') : this.services;
	}

	/** The text before the caret, with its strings emptied, and the word that it ends in. */
	context() {
		const before = this.area.value.slice(0, this.area.selectionStart).replace(/"(\\.|[^"\\])*"/g, '""');
		return {before, word: (/\$?\w*$/.exec(before) || [''])[0], isInString: before.split('"').length % 2 === 0};
	}

	/**
	 * @param {string} before
	 * @returns {Choice[]}
	 */
	candidates(before) {
		const events = this.services.filter((row) => text(row, 'kind') === 'event');
		const event = events
			.filter((row) => before.includes(`${text(row, 'name')}(`))
			.sort((a, b) => before.lastIndexOf(`${text(b, 'name')}(`) - before.lastIndexOf(`${text(a, 'name')}(`))[0];
		const isAction = /:/.test(before.slice(before.search(/(^|\n)\S[^\n]*(\n\s[^\n]*)*$/)));
		return [
			...itemsOf(get(event, 'columns')).map((field) => ({
				word: `$${text(field, 'name')}`,
				label: `$${text(field, 'name')}`,
				note: text(field, 'summary'),
			})),
			...(isAction ? this.services.filter((row) => !events.includes(row)) : events).map((row) => ({
				word: `${text(row, 'name')}(`,
				label: text(row, 'signature'),
				note: text(row, 'summary'),
			})),
			...(isAction ? [] : this.services.filter((row) => !events.includes(row) && /(^|\n)\w*$/.test(before))).map(
				(row) => ({word: `:${text(row, 'name')}(`, label: `:${text(row, 'signature')}`, note: text(row, 'summary')}),
			),
			...SELECTORS.map((name) => ({word: `${name}("`, label: `${name}(glob)`, note: 'a selector'})),
			...(/=\s*\w*$/.test(before) ? AGGREGATORS : []).map((name) => ({
				word: `${name}(`,
				label: `${name}()`,
				note: 'aggregates',
			})),
			...cluster.roster.jvms
				.filter((jvm) => !jvm.isGone)
				.map((jvm) => ({word: jvm.token, label: jvm.token, note: `${jvm.name} on ${jvm.nodeName}`})),
			...[...new Map(cluster.roster.jvms.map((jvm) => [jvm.node, jvm.nodeName]))].map(([word, note]) => ({
				word,
				label: word,
				note,
			})),
		];
	}

	/** @param {boolean} isAsked with nothing typed too */
	suggest(isAsked) {
		const {before, word, isInString} = this.context();
		const isWanted = !isInString && !/[@.]\w*$/.test(before) && (isAsked || word.length > 1 || word === '$');
		this.index = 0;
		this.offer(
			isWanted
				? this.candidates(before)
						.filter((choice) => choice.word.replace(/^:/, '').startsWith(word) && choice.word !== word)
						.slice(0, CHOICES_SHOWN)
				: [],
		);
	}

	/** @param {Choice[]} choices */
	offer(choices) {
		this.choices = choices;
		this.list.hidden = !choices.length;
		this.area.setAttribute('aria-activedescendant', choices.length ? `choice-${this.index}` : '');
		fill(
			this.list,
			choices.map((choice, index) =>
				h(
					'li',
					{
						id: `choice-${index}`,
						role: 'option',
						'aria-selected': String(index === this.index),
						mousedown: (event) => {
							event.preventDefault();
							this.accept(choice);
						},
					},
					h('code', '', choice.label),
					h('span', 'faint', ` ${choice.note}`),
				),
			),
		);
	}

	/** @param {Choice} choice */
	accept(choice) {
		const caret = this.area.selectionStart;
		this.area.setRangeText(choice.word, caret - this.context().word.length, caret, 'end');
		this.area.dispatchEvent(new Event('input'));
	}

	/**
	 * With no list open, Tab leaves the field as it does anywhere.
	 * @param {KeyboardEvent} event
	 * @param {() => void} run
	 */
	press(event, run) {
		const count = this.choices.length;
		const step = event.key === 'ArrowDown' ? 1 : event.key === 'ArrowUp' ? count - 1 : null;
		if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) {
			run();
		} else if (event.key === ' ' && event.ctrlKey) {
			this.suggest(true);
		} else if (count && step !== null) {
			this.index = (this.index + step) % count;
			this.offer(this.choices);
		} else if (count && (event.key === 'Enter' || (event.key === 'Tab' && !event.shiftKey))) {
			this.accept(this.choices[this.index]);
		} else if (count && event.key === 'Escape') {
			this.offer([]);
		} else {
			return;
		}
		event.preventDefault();
	}
}
