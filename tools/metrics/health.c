/* How omis itself is doing: its nodes and its rules. */
#include <string.h>

#include "protocol/base/text.h"
#include "tools/cli/jobs/job.h"
#include "tools/metrics/labels.h"
#include "tools/metrics/scrape.h"

/* A node that does not answer has its name only in the NDU's list, which an NLM lacks. */
void health_add_nodes(struct scrape *scrape, const struct omis_reply *reply)
{
	static const struct metric up = {"omis_node_up", GAUGE, "Whether the node's NLM answered in time."};
	static const struct metric jvms = {"omis_node_jvms", GAUGE, "JVMs that the node's NLM sees."};
	static const struct metric build = {"omis_build_info", GAUGE, "The release of omis metrics."};
	const struct omis_row *row;

	for (size_t at = 0; (row = job_next(reply, "node_get_info", &at));) {
		const char *labels = labels_add(scrape->arena, "", "node", scrape_text(row, "name"));

		page_add(&scrape->page, &up, labels, 1);
		page_add_value(&scrape->page, &jvms, labels, omis_row_get(row, "jvms"));
	}
	for (size_t at = 0; (row = job_next(reply, "node_list", &at));)
		page_add(&scrape->page, &up, labels_add(scrape->arena, "", "node", scrape_text(row, "name")), 0);
	page_add(&scrape->page, &build, labels_add(scrape->arena, "", "version", omis_version()), 1);
}

void health_add_rule(struct scrape *scrape, const struct omis_row *row)
{
	static const struct metric enabled = {"omis_rule_enabled", GAUGE, "Whether all requests of the rule are set."};
	static const struct sourced_metric plain[] = {
		{"matched", {"omis_rule_matched", GAUGE, "JVMs, or nodes, that have taken the rule."}},
		{"covered", {"omis_rule_covered_jvms", GAUGE, "JVMs in which the rule is at work now."}},
		{"fired", {"omis_rule_fired_total", COUNTER, "Events of the rule."}},
		{"dropped", {"omis_rule_dropped_total", COUNTER, "Events that are missing from the rule's files."}},
		{"gaps", {"omis_rule_gaps_total", COUNTER, "Breaks in which the rule watched nothing."}},
		{"used", {"omis_rule_files_bytes", GAUGE, "Size of the rule's files."}},
		{"writable", {"omis_rule_writable", GAUGE, "Whether the NDU can write the rule's files."}},
		{"readable",
	         {"omis_rule_readable", GAUGE, "Whether omis metrics has the role to read the rule's aggregations."}},
	};
	const char *name = scrape_text(row, "name");
	const char *labels = labels_add(scrape->arena, "", "rule", name);

	page_add(&scrape->page, &enabled, labels, strcmp(scrape_text(row, "state"), "enabled") == 0);
	for (size_t i = 0; i < COUNT_OF(plain); i++)
		page_add_value(&scrape->page, &plain[i].metric, labels, omis_row_get(row, plain[i].source));
	if (!omis_value_bool(omis_row_get(row, "aggregates")) ||
	    (scrape->rule_glob && !text_matches(scrape->rule_glob, name)))
		return;
	if (!omis_value_bool(omis_row_get(row, "readable"))) {
		scrape_fail(scrape,
		            "the aggregations of the rule %s need a higher role; connect with credentials for that, or "
		            "choose rules with --rule",
		            name);
		return;
	}
	const char **rules = arena_grow(scrape->arena, scrape->rules, scrape->rule_count, sizeof(*rules));

	if (rules) {
		rules[scrape->rule_count++] = arena_string(scrape->arena, name);
		scrape->rules = rules;
	}
}
