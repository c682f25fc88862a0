/* The step that takes a recurrent layer from the sums of its gates to its next state. */
#pragma once

#include "model/operators/formula.h"

/* As plugin.h defines them. They return the output, and an LSTM's cells are replaced by the next ones. */
tensor *lstm_gates_of(formula *f, tensor *sums, tensor **cells, float_range cell_clamp);
tensor *gru_gates_of(formula *f, tensor *sums, tensor *recurrent_sums, tensor *last_output);
