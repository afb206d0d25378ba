# omis jfr. Included by tools/setup/rules.mk.
