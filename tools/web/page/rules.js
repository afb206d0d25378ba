// The standing rules, and what one has caught.
import {ask, post, quote} from './api.js';
import {mayControl, needsControl} from './cluster.js';
import {facts, fill, h, loading, notice, refresh, table} from './dom.js';
import {href} from './route.js';
import {gaps} from './rows.js';
import {Tallies} from './tallies.js';
import {amount, get, numberOf, okRows, text} from './values.js';

// Each reading is a line in the audit log, so a rule is read only when it has fired, and not too often.
const READING_MILLISECONDS = 5000;

/** @param {Row} rule */
function isIdle(rule) {
	return text(rule, 'state').endsWith('enabled') && get(rule, 'covered') === 0;
}

/**
 * @param {Row[]} rules
 * @param {string} chosen
 */
function rulesTable(rules, chosen) {
	/**
	 * @param {Row} rule
	 * @param {string} name
	 */
	const loss = (rule, name) => h('span', get(rule, name) ? 'warn' : '', amount(numberOf(get(rule, name)), 'count'));
	return table(
		['rule', '=state', '=added', '#matched', '#JVMs now', '#fired', '#dropped', '#gaps', '#files'],
		rules.map((rule) => [
			h(
				'a',
				{href: href(['rules', text(rule, 'name')]), 'aria-current': text(rule, 'name') === chosen && 'true'},
				text(rule, 'name'),
			),
			h(
				'span',
				text(rule, 'state') === 'enabled' && get(rule, 'writable') && !isIdle(rule) ? 'good' : 'alarm',
				text(rule, 'state'),
				isIdle(rule) && ', covers no JVM',
				!get(rule, 'writable') && ', cannot write',
			),
			text(rule, 'added'),
			text(rule, 'matched'),
			text(rule, 'covered'),
			amount(numberOf(get(rule, 'fired')), 'count'),
			loss(rule, 'dropped'),
			loss(rule, 'gaps'),
			text(rule, 'used'),
		]),
	);
}

class Catch {
	/** @param {string} name */
	constructor(name) {
		this.name = name;
		this.tallies = new Tallies();
		this.about = h('div', 'stack', loading());
		this.events = h('div', {id: 'caught', class: 'stack'});
		this.element = h('div', 'stack', this.about, this.tallies.element, this.events);
		/** What was last read of it, and what the feed has now. */
		this.seen = this.latest = '';
		this.isReading = this.isClosed = false;
	}

	/** @param {Row | undefined} rule */
	take(rule) {
		this.latest = JSON.stringify(rule || null);
		if (!rule) {
			fill(this.about, notice('warn', `There is no rule ${this.name}.`));
		} else if (!mayControl()) {
			fill(this.about, needsControl('Reading what a rule has caught'));
		} else {
			this.read();
		}
	}

	async read() {
		if (this.isReading || this.isClosed || this.seen === this.latest || this.latest === 'null') {
			return;
		}
		this.isReading = true;
		this.seen = this.latest;
		const [answer, caught] = await Promise.all([
			ask(`:rule_get_info(${quote(this.name)}) rule_get_aggregations(${quote(this.name)})`),
			post('replay', {rule: this.name}),
		]);
		if (answer.error || caught.error) {
			this.seen = '';
		}
		if (!this.isClosed) {
			this.show(answer, caught);
		}
		setTimeout(() => {
			this.isReading = false;
			this.read();
		}, READING_MILLISECONDS);
	}

	/**
	 * @param {Answer} answer
	 * @param {{text?: string, errors?: string, error?: string}} caught
	 */
	show(answer, caught) {
		const info = okRows(answer, 'rule_get_info')[0];
		const trouble = caught.error || (caught.errors || '').replace(/^omis: /gm, '').trim();
		fill(
			this.about,
			gaps(answer),
			info &&
				h(
					'section',
					'card',
					h('h2', '', this.name),
					h('pre', '', text(info, 'text')),
					facts([
						['Owner', text(info, 'owner')],
						['Role', text(info, 'role')],
						['Last fired', text(info, 'last_fired') || 'never'],
						['Cool-down', !!numberOf(get(info, 'cooldown')) && text(info, 'cooldown')],
						['Files', `${text(info, 'used')} of ${text(info, 'size')}`],
					]),
					text(info, 'problem') && notice('alarm', text(info, 'problem')),
				),
		);
		this.tallies.show(Date.now(), okRows(answer, 'rule_get_aggregations'));
		refresh(
			this.events,
			[caught, !info],
			() =>
				info &&
				h(
					'section',
					'card',
					h(
						'h2',
						'',
						'Its latest events',
						h('span', 'faint', ' oldest first; ', h('code', '', `omis replay --rule ${this.name}`), ' has all'),
					),
					caught.text
						? h('pre', {tabindex: 0}, caught.text)
						: !caught.error && h('p', 'faint', 'It has written none.'),
					trouble && notice('warn', trouble),
				),
		);
	}
}

/**
 * @param {HTMLElement} page
 * @param {Route} route
 * @returns {View}
 */
export function showRules(page, route) {
	const name = route.parts[1] || '';
	const list = h('div', 'stack', loading());
	const detail = name ? new Catch(name) : null;
	fill(page, h('h1', '', 'Standing rules'), list, detail && detail.element);
	return {
		title: name ? `Rule ${name}` : 'Rules',
		feeds: {
			rules(/** @type {Answer} */ answer) {
				const rules = okRows(answer, 'rule_get_counts');
				fill(
					list,
					gaps(answer),
					rules.length
						? h('section', 'card', rulesTable(rules, name))
						: answer.rows &&
								!answer.rows.length &&
								notice(
									'faint',
									'There is no rule. ',
									h('code', '', 'omis rules add NAME REQUEST'),
									' sets a trap that stays.',
								),
				);
				if (detail && answer.rows) {
					detail.take(rules.find((rule) => text(rule, 'name') === name));
				}
			},
		},
		close() {
			if (detail) {
				detail.isClosed = true;
				detail.tallies.close();
			}
		},
	};
}
