#include "protocol/net/tls.h"

#include <dlfcn.h>
#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/*
 * OpenSSL is loaded when credentials are, since linking it would double the run time of every
 * command on a Unix socket.
 */
#define OPENSSL_LIBRARY "libssl.so.3"
// clang-format off
#define OPENSSL_FUNCTIONS(X) \
	X(BIO_free) X(BIO_new) X(BIO_read) X(BIO_s_mem) X(BIO_write) X(ERR_clear_error) X(ERR_peek_error) \
	X(ERR_reason_error_string) X(SSL_CTX_ctrl) X(SSL_CTX_free) X(SSL_CTX_get0_certificate) \
	X(SSL_CTX_load_verify_file) X(SSL_CTX_new) X(SSL_CTX_set_num_tickets) X(SSL_CTX_set_verify) \
	X(SSL_CTX_use_PrivateKey_file) X(SSL_CTX_use_certificate_file) X(SSL_do_handshake) X(SSL_free) \
	X(SSL_get0_peer_certificate) X(SSL_get_error) X(SSL_get_rbio) X(SSL_get_verify_result) X(SSL_get_wbio) \
	X(SSL_is_init_finished) X(SSL_new) X(SSL_read) X(SSL_set1_host) X(SSL_set_accept_state) X(SSL_set_bio) \
	X(SSL_set_connect_state) X(SSL_write) X(TLS_method) X(X509_NAME_get_text_by_NID) \
	X(X509_get_subject_name) X(X509_verify_cert_error_string) X(X509_get0_serialNumber)
// clang-format on

enum {
	RECORD_SIZE = 16384,
	SEAL_AT_ONCE = 16 * RECORD_SIZE,
};

struct tls {
#define DECLARE(name) __typeof__(name) *(name);
	OPENSSL_FUNCTIONS(DECLARE)
#undef DECLARE
	SSL_CTX *context;
};

/* OpenSSL works on memory, and the stream does the I/O. */
struct session {
	struct cipher cipher;
	const struct tls *tls;
	SSL *ssl;
};

static bool load_library(struct tls *tls, struct problem *problem)
{
	void *library = dlopen(OPENSSL_LIBRARY, RTLD_NOW | RTLD_NODELETE);
	bool whole = library != NULL;

#define LOAD(name) whole = whole && (tls->name = (__typeof__(name) *)dlsym(library, #name));
	OPENSSL_FUNCTIONS(LOAD)
#undef LOAD
	if (!whole)
		problem_write(problem, "TCP needs OpenSSL 3 (%s); install libssl3", dlerror());
	if (library)
		dlclose(library);
	return whole;
}

static const char *last_reason(const struct tls *tls)
{
	const char *reason = tls->ERR_reason_error_string(tls->ERR_peek_error());

	return reason ? reason : "unknown error";
}

static bool load_credentials(struct tls *tls, const char *file, struct problem *problem)
{
	if (access(file, R_OK) != 0)
		return problem_set(problem, "cannot read the credentials %s: %s", file, strerror(errno));
	tls->ERR_clear_error();
	tls->context = tls->SSL_CTX_new(tls->TLS_method());
	if (!tls->context || !tls->SSL_CTX_use_certificate_file(tls->context, file, SSL_FILETYPE_PEM) ||
	    !tls->SSL_CTX_use_PrivateKey_file(tls->context, file, SSL_FILETYPE_PEM) ||
	    !tls->SSL_CTX_load_verify_file(tls->context, file))
		return problem_set(problem, "%s holds no certificate and key (%s); make one with `omis cert`", file,
		                   last_reason(tls));
	tls->SSL_CTX_ctrl(tls->context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION, NULL);
	tls->SSL_CTX_ctrl(tls->context, SSL_CTRL_MODE, SSL_MODE_RELEASE_BUFFERS, NULL);
	tls->SSL_CTX_set_num_tickets(tls->context, 0);
	tls->SSL_CTX_set_verify(tls->context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
	return true;
}

struct tls *tls_new(const char *credentials_file, struct problem *problem)
{
	struct tls *tls = calloc(1, sizeof(*tls));

	if (!tls)
		problem_write(problem, "out of memory");
	else if (load_library(tls, problem) && load_credentials(tls, credentials_file, problem))
		return tls;
	tls_free(tls);
	return NULL;
}

void tls_free(struct tls *tls)
{
	if (tls && tls->context)
		tls->SSL_CTX_free(tls->context);
	free(tls);
}

static void read_identity(const struct tls *tls, const X509 *certificate, struct tls_identity *identity)
{
	*identity = (struct tls_identity){0};
	if (!certificate)
		return;
	X509_NAME *subject = tls->X509_get_subject_name(certificate);

	tls->X509_NAME_get_text_by_NID(subject, NID_commonName, identity->name, sizeof(identity->name));
	tls->X509_NAME_get_text_by_NID(subject, NID_organizationalUnitName, identity->unit, sizeof(identity->unit));
	const ASN1_INTEGER *serial = tls->X509_get0_serialNumber(certificate);

	for (size_t i = 0; i < (size_t)serial->length && i < sizeof(identity->serial) / 2; i++)
		snprintf(identity->serial + 2 * i, 3, "%02X", serial->data[i]);
}

void tls_own_identity(const struct tls *tls, struct tls_identity *identity)
{
	read_identity(tls, tls->SSL_CTX_get0_certificate(tls->context), identity);
}

void tls_peer_identity(const struct cipher *cipher, struct tls_identity *identity)
{
	const struct session *session = (const struct session *)cipher;
	const struct tls *tls = session->tls;
	bool verified = tls->SSL_is_init_finished(session->ssl);

	read_identity(tls, verified ? tls->SSL_get0_peer_certificate(session->ssl) : NULL, identity);
}

/* Drains a source of bytes into a buffer, and returns the result that ended it. */
static int drain(const struct session *session, bool plain, struct buffer *out)
{
	const struct tls *tls = session->tls;
	char record[RECORD_SIZE];

	for (;;) {
		int got = plain ? tls->SSL_read(session->ssl, record, sizeof(record))
		                : tls->BIO_read(tls->SSL_get_wbio(session->ssl), record, sizeof(record));

		if (got <= 0)
			return got;
		buffer_add(out, record, (size_t)got);
	}
}

/* Each side learns which it was: one by its own check, and the other by the alert. NULL for any other failure. */
static const char *explain(long verdict, int reason)
{
	if (verdict == X509_V_ERR_CERT_HAS_EXPIRED)
		return "the peer's certificate, or its CA's, has expired; it needs a new one from `omis cert`";
	if (verdict == X509_V_ERR_CERT_NOT_YET_VALID)
		return "the peer's certificate is not valid yet; check the clocks of both hosts";
	if (verdict == X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN ||
	    verdict == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY ||
	    verdict == X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT || verdict == X509_V_ERR_CERT_SIGNATURE_FAILURE)
		return "the peer's certificate is from another CA; both sides need credentials from one CA";
	if (reason == SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED)
		return "the peer says that this side's certificate has expired; make a new one with `omis cert`";
	return reason == SSL_R_TLSV1_ALERT_UNKNOWN_CA ? "the peer says that this side's certificate is from another "
	                                                "CA; both sides need credentials from one CA"
	                                              : NULL;
}

static bool conclude(const struct session *session, int result, struct buffer *sealed, struct problem *problem)
{
	const struct tls *tls = session->tls;
	int error = result > 0 ? SSL_ERROR_NONE : tls->SSL_get_error(session->ssl, result);
	long verdict = tls->SSL_get_verify_result(session->ssl);

	/* After a failure this is the alert that tells the peer why. */
	drain(session, false, sealed);
	if (error == SSL_ERROR_NONE || error == SSL_ERROR_WANT_READ)
		return !sealed->failed || problem_set(problem, "out of memory");
	if (error == SSL_ERROR_ZERO_RETURN)
		return problem_set(problem, "the peer closed the connection");
	if (explain(verdict, ERR_GET_REASON(tls->ERR_peek_error())))
		return problem_set(problem, "%s", explain(verdict, ERR_GET_REASON(tls->ERR_peek_error())));
	if (verdict != X509_V_OK)
		return problem_set(problem,
		                   "the peer's certificate is not accepted (%s); both sides need credentials from one "
		                   "CA, and a listener's must name the host that is dialled",
		                   tls->X509_verify_cert_error_string(verdict));
	return problem_set(problem, "TLS failed (%s); both sides need current credentials from one CA",
	                   last_reason(tls));
}

static bool session_open(struct cipher *cipher, const char *bytes, size_t length, struct buffer *plain,
                         struct buffer *sealed, struct problem *problem)
{
	const struct session *session = (const struct session *)cipher;
	const struct tls *tls = session->tls;

	tls->ERR_clear_error();
	if (tls->BIO_write(tls->SSL_get_rbio(session->ssl), bytes, (int)length) != (int)length)
		return problem_set(problem, "out of memory");
	return conclude(session, drain(session, true, plain), sealed, problem) &&
	       (!plain->failed || problem_set(problem, "out of memory"));
}

static bool session_seal(struct cipher *cipher, struct buffer *plain, struct buffer *sealed, struct problem *problem)
{
	const struct session *session = (const struct session *)cipher;
	const struct tls *tls = session->tls;
	int result = 1;

	tls->ERR_clear_error();
	if (!tls->SSL_is_init_finished(session->ssl))
		result = tls->SSL_do_handshake(session->ssl);
	if (result > 0 && plain->length) {
		result = tls->SSL_write(session->ssl, plain->data,
		                        plain->length < SEAL_AT_ONCE ? (int)plain->length : SEAL_AT_ONCE);
		if (result > 0)
			buffer_consume(plain, (size_t)result);
	}
	return conclude(session, result, sealed, problem);
}

static void session_free(struct cipher *cipher)
{
	struct session *session = (struct session *)cipher;

	session->tls->SSL_free(session->ssl);
	free(session);
}

struct cipher *tls_start(struct tls *tls, const char *host)
{
	struct session *session = malloc(sizeof(*session));
	SSL *ssl = tls->SSL_new(tls->context);
	BIO *in = tls->BIO_new(tls->BIO_s_mem());
	BIO *out = tls->BIO_new(tls->BIO_s_mem());

	if (!session || !ssl || !in || !out || (host && !tls->SSL_set1_host(ssl, host))) {
		tls->BIO_free(in);
		tls->BIO_free(out);
		tls->SSL_free(ssl);
		free(session);
		return NULL;
	}
	tls->SSL_set_bio(ssl, in, out);
	if (host)
		tls->SSL_set_connect_state(ssl);
	else
		tls->SSL_set_accept_state(ssl);
	*session = (struct session){{session_open, session_seal, session_free}, tls, ssl};
	return &session->cipher;
}
