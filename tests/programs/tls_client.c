/* Calls OpenSSL on an object that has no connection. It declares what it needs of the library. */
void *TLS_client_method(void);
void *SSL_CTX_new(void *method);
void *SSL_new(void *context);
int SSL_read(void *connection, void *buffer, int size);
int SSL_write(void *connection, const void *buffer, int size);

int main(void)
{
    void *connection = SSL_new(SSL_CTX_new(TLS_client_method()));
    char byte = 0;

    SSL_read(connection, &byte, 1);
    SSL_write(connection, &byte, 1);
    return 0;
}
