#include "tools/cert/issue.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <unistd.h>

#include "protocol/base/buffer.h"

enum {
	SERIAL_BITS = 127,
	BACKDATED_SECONDS = 3600, /* for hosts whose clocks are behind */
};

struct pair {
	X509 *certificate;
	EVP_PKEY *key;
};

static bool read_ca(const char *path, struct pair *ca, struct problem *problem)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return problem_set(problem, "cannot read the CA %.500s: %s; make it with `omis cert ca`, or give --dir",
		                   path, strerror(errno));
	ca->certificate = PEM_read_X509(file, NULL, NULL, NULL);
	ca->key = PEM_read_PrivateKey(file, NULL, NULL, NULL);
	fclose(file);
	return (ca->certificate && ca->key && X509_check_ca(ca->certificate)) ||
	       problem_set(problem, "%.500s is not a CA from `omis cert ca`", path);
}

static bool add_extension(X509 *certificate, X509 *issuer, int nid, const char *value)
{
	X509V3_CTX context;

	X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
	X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, nid, value);
	bool added = extension && X509_add_ext(certificate, extension, -1);

	X509_EXTENSION_free(extension);
	return added;
}

static bool add_hosts(X509 *certificate, X509 *issuer, const struct order *order)
{
	struct buffer names = {0};
	struct in6_addr address;

	for (int i = 0; i < order->host_count; i++) {
		bool numeric = inet_pton(AF_INET, order->hosts[i], &address) == 1 ||
		               inet_pton(AF_INET6, order->hosts[i], &address) == 1;

		buffer_printf(&names, "%s%s:%s", i ? "," : "", numeric ? "IP" : "DNS", order->hosts[i]);
	}
	bool added =
		!order->host_count || add_extension(certificate, issuer, NID_subject_alt_name, buffer_string(&names));

	buffer_free(&names);
	return added;
}

static bool add_extensions(X509 *certificate, X509 *issuer, const struct order *order)
{
	const char *uses = !order->dials ? "serverAuth" : order->host_count ? "clientAuth,serverAuth" : "clientAuth";

	if (!add_extension(certificate, issuer, NID_subject_key_identifier, "hash"))
		return false;
	if (!order->ca_file)
		return add_extension(certificate, issuer, NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
		       add_extension(certificate, issuer, NID_key_usage, "critical,keyCertSign,cRLSign");
	return add_extension(certificate, issuer, NID_authority_key_identifier, "keyid") &&
	       add_extension(certificate, issuer, NID_basic_constraints, "critical,CA:FALSE") &&
	       add_extension(certificate, issuer, NID_key_usage, "critical,digitalSignature") &&
	       add_extension(certificate, issuer, NID_ext_key_usage, uses) && add_hosts(certificate, issuer, order);
}

static bool add_name(X509 *certificate, const char *field, const char *text)
{
	return X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), field, MBSTRING_UTF8,
	                                  (const unsigned char *)text, -1, -1, 0);
}

static bool sign(const struct order *order, const struct pair *own, const struct pair *issuer)
{
	X509 *certificate = own->certificate;
	BIGNUM *serial = BN_new();
	bool ok = serial && BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
	          BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
	          X509_set_version(certificate, X509_VERSION_3) &&
	          X509_gmtime_adj(X509_getm_notBefore(certificate), -BACKDATED_SECONDS) &&
	          X509_time_adj_ex(X509_getm_notAfter(certificate), order->days, 0, NULL) &&
	          X509_set_pubkey(certificate, own->key) && add_name(certificate, "O", "omis") &&
	          add_name(certificate, "OU", order->unit) && add_name(certificate, "CN", order->name) &&
	          X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate)) &&
	          add_extensions(certificate, issuer->certificate, order) &&
	          X509_sign(certificate, issuer->key, EVP_sha256());

	BN_free(serial);
	return ok;
}

static bool save(const char *path, const struct pair *own, const X509 *ca, struct problem *problem)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file)
		return problem_set(problem, "cannot make %.500s: %s%s", path, strerror(errno),
		                   errno == EEXIST ? "; remove it first to replace it" : "");
	bool ok = PEM_write_X509(file, own->certificate) &&
	          PEM_write_PrivateKey(file, own->key, NULL, NULL, 0, NULL, NULL) && (!ca || PEM_write_X509(file, ca));

	if (fclose(file) == 0 && ok)
		return true;
	problem_write(problem, "cannot write %.500s: %s", path, strerror(errno));
	unlink(path);
	return false;
}

bool issue(const struct order *order, struct problem *problem)
{
	struct pair own = {X509_new(), EVP_EC_gen("P-256")};
	struct pair ca = {0};
	bool ok = !order->ca_file || read_ca(order->ca_file, &ca, problem);

	if (ok && !(own.certificate && own.key && sign(order, &own, order->ca_file ? &ca : &own))) {
		const char *reason = ERR_reason_error_string(ERR_peek_error());

		ok = problem_set(problem, "cannot make the certificate: %s", reason ? reason : "out of memory");
	}
	ok = ok && save(order->file, &own, ca.certificate, problem);
	X509_free(own.certificate);
	X509_free(ca.certificate);
	EVP_PKEY_free(own.key);
	EVP_PKEY_free(ca.key);
	return ok;
}
