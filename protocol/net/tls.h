/*
 * Mutual TLS 1.3. A credentials file, made by `omis cert`, holds a certificate, its key and the CA's
 * certificate. The subject's OU says what the holder is: "ndu", "node", or a tool's role.
 */
#ifndef PROTOCOL_NET_TLS_H
#define PROTOCOL_NET_TLS_H

#include "protocol/limits.h"
#include "protocol/net/stream.h"

#define TLS_UNIT_NDU "ndu"
#define TLS_UNIT_NODE "node"

struct tls;

struct tls_identity {
	char name[LIMIT_NODE_NAME + 1];
	char unit[16];
	char serial[41]; /* in hexadecimal */
};

struct tls *tls_new(const char *credentials_file, struct problem *problem);
/* Its ciphers must be freed first. */
void tls_free(struct tls *tls);
void tls_own_identity(const struct tls *tls, struct tls_identity *identity);

/* With a host, the dialling side, which checks that the peer's certificate names it. NULL if memory is out. */
struct cipher *tls_start(struct tls *tls, const char *host);

/* Empty until the handshake has verified the peer. */
void tls_peer_identity(const struct cipher *cipher, struct tls_identity *identity);

#endif
