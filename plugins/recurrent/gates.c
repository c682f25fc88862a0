/* LSTM_GATES and GRU_GATES, with a cell in each lane. A row's last vector overlaps the one before, unless the
 * row is shorter. */
#include "elementwise/curves.h"
#include "kernel.h"

/* One vector of cells: where it starts among the cells, and among the sums. */
typedef struct {
  size_t cell, sum, bytes;
} place;

INLINE vf32 gate_at(const float *sums, size_t gate, size_t cells, place at) {
  return load_first(sums + at.sum + gate * cells, at.bytes);
}

INLINE void update_lstm(const kern_gates_args *a, place at) {
  vf32 sums[4];
  UNROLLED (g, 4) sums[g] = gate_at(a->sums, g, a->cells, at);
  const vf32 sum = f_add(load_first(a->state + at.cell, at.bytes) / inverse_logistic_of(sums[1]),
                         tanh_of(sums[3]) / inverse_logistic_of(sums[0])),
             cells = f_clamp(sum, f_splat(a->call.shape->base.min), f_splat(a->call.shape->base.max));
  store_first(a->new_cells + at.cell, at.bytes, cells);
  store_first(a->output + at.cell, at.bytes, tanh_of(cells) / inverse_logistic_of(sums[2]));
}

INLINE void update_gru(const kern_gates_args *a, place at) {
  vf32 own[3], recurrent[3];
  UNROLLED (g, 3)
    own[g] = gate_at(a->sums, g, a->cells, at), recurrent[g] = gate_at(a->recurrent_sums, g, a->cells, at);
  const vf32 fresh = tanh_of(f_add(own[2], recurrent[2] / inverse_logistic_of(f_add(own[1], recurrent[1])))),
             kept = logistic_of(f_add(own[0], recurrent[0]));
  store_first(a->output + at.cell, at.bytes,
              f_madd(fresh, kept, f_sub(load_first(a->state + at.cell, at.bytes), fresh)));
}

INLINE void update_rows(const kern_gates_args *a, size_t gates,
                        void (*update)(const kern_gates_args *, place), size_t bytes) {
  for (size_t row = 0; row < a->rows; row++)
    for (size_t next = 0; next < a->cells; next += LANES) {
      const size_t i = min_size(next, a->cells - bytes / sizeof(float));
      update(a, (place){row * a->cells + i, row * gates * a->cells + i, bytes});
    }
}

#define GATES_KERNEL(name, id, gates, update)                                                                \
  static void name##_run(const kern_call *call) {                                                            \
    const kern_gates_args *a = (const kern_gates_args *)call;                                                \
    if (a->cells >= LANES)                                                                                   \
      update_rows(a, gates, update, SIMD_BYTES);                                                             \
    else                                                                                                     \
      update_rows(a, gates, update, a->cells * sizeof(float));                                               \
  }                                                                                                          \
  const kern_kernel name = {KERNEL(#name, id, RANK_GENERAL), .types = F32_TYPE, .flags = SIMD_ARITHMETIC,    \
                            .run = name##_run}

GATES_KERNEL(lstm_gates, LSTM_GATES, 4, update_lstm);
GATES_KERNEL(gru_gates, GRU_GATES, 3, update_gru);
