/* A tree has one split per level. Failing split i sets bit i of the leaf's position. */
static inline void add_trees(const Row *row, Total *totals) {
    uint32_t tree, split = 0, first_leaf = 0;
    for (tree = 0; tree < N_TREES; tree++) {
        uint32_t level, position = 0;
        for (level = 0; level < DEPTHS[tree]; level++, split++) {
            position |= (uint32_t)FAILS(SLOTS[split], THRESHOLDS[split]) << level;
        }
        ADD(MARGINS[tree], first_leaf + position);
        first_leaf += (uint32_t)1 << level;
    }
}
