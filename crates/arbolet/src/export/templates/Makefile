CFLAGS ?= -O2

all: lib@prefix@.a lib@prefix@.so

lib@prefix@.a: @prefix@.c @prefix@.h
	$(CC) -std=c99 $(CFLAGS) -c @prefix@.c -o @prefix@.o
	$(AR) rcs lib@prefix@.a @prefix@.o

lib@prefix@.so: @prefix@.c @prefix@.h
	$(CC) -std=c99 $(CFLAGS) -D@PREFIX@_SHARED -fPIC -shared $(LDFLAGS) @prefix@.c -o lib@prefix@.so -lm

clean:
	rm -f @prefix@.o lib@prefix@.a lib@prefix@.so

.PHONY: all clean
