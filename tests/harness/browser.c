#include "tests/harness/browser.h"

#include <fcntl.h>
#include <jansson.h>
#include <unistd.h>

#include "protocol/base/file.h"

/* Chromium takes commands on descriptor 3, and answers on 4. Each message ends in NUL. */
#define WITH_PIPE "exec \"$@\" 3<&0 4>&1 </dev/null >&2"

static struct {
	struct process *process;
	const char *session;
	const char *url;
	int serial;
	struct buffer messages;
} browser;

/* All that it has sent, a line for each message. */
static const char *read_messages(void)
{
	struct buffer *messages = &browser.messages;
	size_t known = messages->length;
	int fd = open(browser.process->out_file, O_RDONLY | O_CLOEXEC);

	if (fd >= 0 && lseek(fd, (off_t)known, SEEK_SET) >= 0)
		file_read_fd(fd, messages, 1024 * MIB);
	close(fd);
	for (size_t i = known; i < messages->length; i++)
		messages->data[i] = (char)(messages->data[i] ? messages->data[i] : '\n');
	return buffer_string(messages);
}

static const char *find_answer(void)
{
	const char *line = strstr(read_messages(), format("{\"id\":%d,", browser.serial));

	return line && strchr(line, '\n') ? format("%.*s", (int)strcspn(line, "\n"), line) : NULL;
}

static void send_command(const char *method, json_t *parameters)
{
	json_t *command = json_pack("{s:i, s:s, s:o*, s:s*}", "id", ++browser.serial, "method", method, "params",
	                            parameters, "sessionId", browser.session);
	char *text = json_dumps(command, JSON_COMPACT);

	REQUIRE(text && file_write_fd(browser.process->input, text, strlen(text) + 1));
	free(text);
	json_decref(command);
}

/* Gives the string that these keys lead to in its result, if there are any. */
static const char *call(const char *method, json_t *parameters, const char *const *keys)
{
	const char *answer;

	send_command(method, parameters);
	EVENTUALLY((answer = find_answer()) || !process_is_running(browser.process));
	if (!answer)
		FAIL("Chromium ended:\n%.3000s", process_errors(browser.process));
	json_t *whole = json_loads(answer, 0, NULL);
	json_t *part = json_object_get(whole, "result");

	for (const char *const *key = keys; key && *key; key++)
		part = json_object_get(part, *key);
	const char *text = json_is_string(part) ? format("%s", json_string_value(part)) : part ? "" : NULL;

	json_decref(whole);
	if (!text)
		FAIL("%s gave %.3000s", method, answer);
	return text;
}

void browser_open(const char *place)
{
	browser.session = NULL;
	browser.url = *place == '/' ? format("file://%s", place) : place;
	buffer_free(&browser.messages);
	browser.process = process_start(
		WORDS(format("HOME=%s", scratch("")), format("TMPDIR=%s", scratch("")), "sh", "-c", WITH_PIPE, "sh",
	              "chromium", "--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic",
	              "--no-first-run", "--disable-sync", "--disable-background-networking",
	              "--disable-component-update", "--disable-dev-shm-usage", "--no-proxy-server",
	              "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	              format("--user-data-dir=%s", scratch("chromium")), geteuid() == 0 ? "--no-sandbox" : NULL));
	const char *target = call("Target.createTarget", json_pack("{s:s}", "url", "about:blank"), WORDS("targetId"));

	browser.session = call("Target.attachToTarget", json_pack("{s:s, s:b}", "targetId", target, "flatten", 1),
	                       WORDS("sessionId"));
	for (const char *const *domain = WORDS("Page", "Runtime", "Log", "Network"); *domain; domain++)
		call(format("%s.enable", *domain), NULL, NULL);
	call("Emulation.setFocusEmulationEnabled", json_pack("{s:b}", "enabled", 1), NULL);
	call("Emulation.setDeviceMetricsOverride",
	     json_pack("{s:i, s:i, s:i, s:b}", "width", BROWSER_WIDTH, "height", BROWSER_HEIGHT, "deviceScaleFactor", 1,
	               "mobile", 0),
	     NULL);
	call("Page.navigate", json_pack("{s:s}", "url", browser.url), NULL);
	EVENTUALLY(strcmp(browser_evaluate("location.protocol != 'about:' && document.readyState"), "complete") == 0);
}

void browser_reload(void)
{
	size_t loads = count_in(read_messages(), "Page.loadEventFired");

	call("Page.reload", NULL, NULL);
	EVENTUALLY(count_in(read_messages(), "Page.loadEventFired") > loads);
}

void browser_abandon(void)
{
	browser.session = NULL;
	send_command("Browser.close", NULL);
	process_wait(browser.process);
	buffer_free(&browser.messages);
}

void browser_close(void)
{
	browser_evaluate("0");
	const char *messages = read_messages();

	for (const char *const *event = WORDS("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded",
	                                      "Page.javascriptDialogOpening");
	     *event; event++)
		if (strstr(messages, *event))
			FAIL("the page caused %.2000s", strstr(messages, *event));
	size_t requests = count_in(messages, "\"Network.requestWillBeSent\"");

	assert_int_equal(count_in(messages, format("\"request\":{\"url\":\"%s", browser.url)), requests);
	assert_true(*browser.url == 'h' ? requests > 1 : requests == 1);
	browser_abandon();
}

const char *browser_evaluate(const char *expression)
{
	const char *later = format("new Promise(requestAnimationFrame).then(() => String(%s))", expression);

	return call("Runtime.evaluate", json_pack("{s:s, s:b}", "expression", later, "awaitPromise", 1),
	            WORDS("result", "value"));
}

void browser_await(const char *condition)
{
	const char *guarded = format("(() => { try { return !!(%s); } catch (e) { return false; } })()", condition);

	for (int64_t give_up = clock_steady() + PATIENCE; strcmp(browser_evaluate(guarded), "true") != 0;)
		if (clock_steady() > give_up)
			FAIL("never came to hold: %s\nThe page shows:\n%.3000s", condition,
			     browser_evaluate("document.body.innerText"));
}

const char *browser_text(const char *selector)
{
	return browser_evaluate(format("document.querySelector('%s').textContent", selector));
}

void browser_press(const char *key)
{
	call("Input.dispatchKeyEvent",
	     json_pack("{s:s, s:s, s:s}", "type", "keyDown", "key", key, "text",
	               strlen(key) == 1            ? key
	               : strcmp(key, "Enter") == 0 ? "\r"
	                                           : ""),
	     NULL);
	call("Input.dispatchKeyEvent", json_pack("{s:s, s:s}", "type", "keyUp", "key", key), NULL);
}

void browser_type(const char *text)
{
	call("Input.insertText", json_pack("{s:s}", "text", text), NULL);
}

static void use_mouse(const char *type, const char *button, int x, int y)
{
	call("Input.dispatchMouseEvent",
	     json_pack("{s:s, s:s, s:i, s:i, s:i}", "type", type, "button", button, "x", x, "y", y, "clickCount", 1),
	     NULL);
}

void browser_hover(int x, int y)
{
	use_mouse("mouseMoved", "none", x, y);
}

void browser_click(int x, int y)
{
	browser_hover(x, y);
	use_mouse("mousePressed", "left", x, y);
	use_mouse("mouseReleased", "left", x, y);
}

void browser_prefer_dark(void)
{
	call("Emulation.setEmulatedMedia",
	     json_pack("{s:[{s:s, s:s}]}", "features", "name", "prefers-color-scheme", "value", "dark"), NULL);
}
