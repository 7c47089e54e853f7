/* A model in Arbolet's .arb form. Include this in one source file. */

#ifndef @PREFIX@_ARB_H
#define @PREFIX@_ARB_H

#include <stdint.h>

@facts@
/* The length of the work array that arbolet_forest_open() needs for this model. */
@work@
@bytes@
#endif
