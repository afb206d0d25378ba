// Talking to omis web. The paths are relative, and so carry the secret.

const RETRY_MILLISECONDS = 2000;
const SILENCE_MILLISECONDS = 6000;

/**
 * @param {Record<string, (message: any) => void>} feeds
 * @param {() => number} interval omis web says something at least this often
 * @param {(isRefused: boolean, heardAt: number) => void} onLost
 * @returns {() => void} what ends it
 */
export function listen(feeds, interval, onLost) {
	const query = new URLSearchParams(Object.keys(feeds).map((name) => ['feed', name]));
	/** @type {EventSource} */
	let source;
	let timer = 0;
	let heardAt = Date.now();
	const lose = () => {
		const isRefused = source.readyState === EventSource.CLOSED;
		source.close();
		clearTimeout(timer);
		timer = setTimeout(open, RETRY_MILLISECONDS);
		onLost(isRefused, heardAt);
	};
	// A stopped server or a stalled tunnel closes nothing.
	const watch = () => {
		clearTimeout(timer);
		timer = setTimeout(lose, SILENCE_MILLISECONDS + 2 * interval());
	};
	const hear = () => {
		heardAt = Date.now();
		watch();
	};
	const open = () => {
		source = new EventSource(`api/events?${query}`);
		source.addEventListener('beat', hear);
		source.onmessage = (event) => {
			const [feed, message] = JSON.parse(event.data);
			hear();
			feeds[feed](message);
		};
		source.onerror = lose;
		watch();
	};
	open();
	return () => {
		clearTimeout(timer);
		source.close();
	};
}

/**
 * @param {string} path
 * @param {object} body
 * @returns {Promise<any>} a failure is an object with only `error`
 */
export async function post(path, body) {
	try {
		const response = await fetch(`api/${path}`, {
			method: 'POST',
			headers: {'Content-Type': 'application/json'},
			body: JSON.stringify(body),
			referrerPolicy: 'same-origin',
		});
		return response.ok
			? await response.json()
			: {
					error:
						response.status === 413
							? 'that is too long for the console; use the command line'
							: (await response.text()).trim(),
				};
	} catch (failure) {
		return {error: 'omis web does not answer; see whether it still runs'};
	}
}

/**
 * @param {string} script
 * @returns {Promise<Answer>}
 */
export function ask(script) {
	return post('ask', {script});
}

/**
 * As a string of the request language.
 * @param {string} text
 */
export function quote(text) {
	return `"${text.replace(/["\\]/g, '\\$&').replace(/\n/g, '\\n').replace(/\r/g, '\\r')}"`;
}
