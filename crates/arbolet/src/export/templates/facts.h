#define @PREFIX@_N_FEATURES @n_features@
#define @PREFIX@_N_MARGINS @n_margins@
#define @PREFIX@_N_OUTPUTS @n_outputs@
#define @PREFIX@_N_LABELS @n_labels@

/* The trainer's name for the feature at each place in a row, and for each class, where it kept
 * them: const char *names[] = @PREFIX@_FEATURE_NAMES; */
@names@