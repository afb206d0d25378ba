# omis profile. Included by tools/setup/rules.mk.
