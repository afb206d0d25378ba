// The frame: which view is shown, its feeds, and whether they are live.
import {listen} from './api.js';
import {cluster, takeRoster} from './cluster.js';
import {showConsole} from './console.js';
import {showDeadlocks} from './deadlocks.js';
import {fill, h, loading, notice, visible} from './dom.js';
import {showJvm} from './jvm.js';
import {showOverview} from './overview.js';
import {showProfile} from './profile.js';
import {currentRoute} from './route.js';
import {showRules} from './rules.js';
import {clock} from './values.js';

/** @type {Map<string, (page: HTMLElement, route: Route) => View>} */
const VIEWS = new Map([
	['', showOverview],
	['jvm', showJvm],
	['deadlocks', showDeadlocks],
	['profile', showProfile],
	['console', showConsole],
	['rules', showRules],
]);

/** @param {string} id */
function part(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {View} */
let view = {title: ''};
/** @type {(() => void) | null} */
let stopListening = null;
let lostAt = 0;

/**
 * @param {string} trouble empty if there is none
 * @param {number} since
 */
function showStatus(trouble, since) {
	lostAt = trouble ? lostAt || since : 0;
	document.body.classList.toggle('stale', trouble !== '');
	part('outage').hidden = !trouble;
	fill(part('outage'), `${trouble} Nothing here is newer than ${clock(lostAt)}.`);
	fill(part('status'), trouble ? 'Disconnected' : `Live, as ${cluster.roster.role}`);
}

/** @param {Roster} roster */
function onRoster(roster) {
	const isFirst = !cluster.roster.interval;
	takeRoster(roster);
	showStatus(roster.outage && `omis web has lost its daemon, and is trying again: ${roster.outage}.`, roster.outageSince);
	if (isFirst) {
		showRoute();
	} else if (view.onRoster) {
		view.onRoster();
	}
}

/** A hidden tab asks for nothing. That also spares the few connections that a browser has for one host. */
function adjustStream() {
	const isWanted = !document.hidden || (view.isBusy !== undefined && view.isBusy());
	if (stopListening && !isWanted) {
		stopListening();
		stopListening = null;
	} else if (!stopListening && isWanted) {
		stopListening = listen(
			{roster: onRoster, ...view.feeds},
			() => cluster.roster.interval,
			(isRefused, heardAt) =>
				showStatus(
					isRefused
						? 'omis web refuses this page. If it was started again, it has printed a new URL.'
						: 'omis web does not answer, and this page is trying again.',
					heardAt,
				),
		);
	}
}

/** Views are made once the roster has come, so that they know the role and the names. */
function showRoute() {
	const route = currentRoute();
	const name = route.parts[0] || '';
	const show = VIEWS.get(name);
	const page = part('view');
	const hadFocus = page.contains(document.activeElement);
	if (view.close) {
		view.close();
	}
	fill(
		page,
		!cluster.roster.interval
			? loading()
			: !show && notice('warn', 'There is no such view. ', h('a', {href: '#/'}, 'Go to the overview.')),
	);
	view = show && cluster.roster.interval ? show(page, route) : {title: ''};
	document.title = visible(view.title ? `${view.title} \u2013 omis` : 'omis');
	for (const link of document.querySelectorAll('body > header nav a')) {
		link.toggleAttribute('aria-current', false);
		if (link.getAttribute('href') === `#/${name === 'jvm' ? '' : name}`) {
			link.setAttribute('aria-current', 'page');
		}
	}
	if (hadFocus && !page.contains(document.activeElement)) {
		/** @type {HTMLElement} */ (page.querySelector('nav [aria-current]') || page).focus({preventScroll: true});
	}
	if (stopListening) {
		stopListening();
	}
	stopListening = null;
	adjustStream();
}

const prefersDark = matchMedia('(prefers-color-scheme: dark)');

function showTheme() {
	const isDark = (localStorage.getItem('theme') || (prefersDark.matches ? 'dark' : 'light')) === 'dark';
	document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
	fill(part('theme'), isDark ? 'Light' : 'Dark');
	showRoute();
}

part('theme').addEventListener('click', () => {
	localStorage.setItem('theme', document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark');
	showTheme();
});
prefersDark.addEventListener('change', showTheme);
addEventListener('hashchange', showRoute);
document.addEventListener('visibilitychange', adjustStream);
document.addEventListener('keydown', (event) => {
	const search = document.querySelector('input[type=search]');
	if (
		event.key === '/' &&
		search instanceof HTMLElement &&
		!(event.target instanceof HTMLElement && event.target.matches('input, textarea'))
	) {
		event.preventDefault();
		search.focus();
	}
});
showTheme();
