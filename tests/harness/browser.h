/* A page in headless Chromium, used as a person would use it. It is driven over a pipe, and reaches only loopback. */
#ifndef TESTS_HARNESS_BROWSER_H
#define TESTS_HARNESS_BROWSER_H

#include "tests/harness/process.h"

enum {
	BROWSER_WIDTH = 1200,
	BROWSER_HEIGHT = 800,
};

/* Takes a path or a URL, and returns once that is loaded. */
void browser_open(const char *place);
void browser_reload(void);
/* Fails the test if the page has thrown, logged, opened a dialog, or asked for anything outside that place. */
void browser_close(void);
/* Closes it whatever the page has done. */
void browser_abandon(void);

/* The value of an expression, as a string, after the page has been drawn. */
const char *browser_evaluate(const char *expression);
/* Until an expression is true. */
void browser_await(const char *condition);
const char *browser_text(const char *selector);
/* "a", "Enter" or "ArrowDown". */
void browser_press(const char *key);
/* In place of what is selected. */
void browser_type(const char *text);
/* These two take a point of the window. */
void browser_hover(int x, int y);
void browser_click(int x, int y);
void browser_prefer_dark(void);

#endif
