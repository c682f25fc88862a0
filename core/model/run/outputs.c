/* The caller may say where each output goes. The last segment of a run writes straight there. What earlier
 * ones give is copied at the end, so that a run which fails has written nothing. So is an output that takes
 * the place of an input, unless its step can work in place. */
#include "model/run/frames.h"

#include <string.h>

static const value *value_of(const frame_set *all, const tensor *t) { return &all->frames->values[t->id]; }

static kern_status check_place(const frame_set *all, size_t index, const void *place, size_t bytes,
                               bool *is_an_input) {
  const network *net = &all->model->network;
  const graph *g = main_graph(all->model);
  if (!is_aligned_for(net->outputs[index].type, place))
    return REFUSE("the place of output %zu is not aligned for %s", index,
                  type_text(net->outputs[index].type));
  for (size_t i = 0; i < net->input_count; i++) {
    const value *v = value_of(all, g->inputs[i]);
    const size_t size = elements_in(&v->shape) * element_size(g->inputs[i]);
    if (size == 0 || !overlaps(place, bytes, v->data, size)) continue;
    if (place != v->data || *is_an_input)
      return REFUSE(
          "the place of output %zu overlaps input %zu; it must be apart, or start where just one input does",
          index, i);
    *is_an_input = true;
  }
  for (size_t i = 0; i < net->output_count; i++)
    if (all->places[i].data && overlaps(place, bytes, all->places[i].data, all->places[i].bytes))
      return REFUSE("the place of output %zu overlaps that of output %zu; they must be apart", index, i);
  return KERN_OK;
}

kern_status ask_for_place(frame_set *all, size_t index, const extents *shape) {
  const kern_run_options *o = &all->options;
  if (o->place_output == NULL || all->places[index].was_asked || !is_wanted(all, index)) return KERN_OK;
  const kern_tensor form = {all->model->network.outputs[index].type, shape->rank, shape->dims, NULL};
  const size_t bytes = elements_in(shape) * type_size(form.type);
  void *place = bytes ? o->place_output(o->argument, index, &form, bytes) : NULL;
  bool is_an_input = false;
  if (place) TRY(check_place(all, index, place, bytes, &is_an_input));
  all->places[index] = (output_place){place, bytes, .was_asked = true, is_an_input};
  return KERN_OK;
}

kern_status ask_for_earlier_places(frame_set *all) {
  for (size_t i = 0; all->options.place_output && i < all->model->network.output_count; i++) {
    const value *v = value_of(all, main_graph(all->model)->outputs[i]);
    if (v->data) TRY(ask_for_place(all, i, &v->shape));
  }
  return KERN_OK;
}

kern_status deliver_outputs(frame_set *all, kern_tensor *outputs) {
  const network *net = &all->model->network;
  tensor *const *given = main_graph(all->model)->outputs;
  TRY(ask_for_earlier_places(all));
  for (size_t i = 0; i < net->output_count; i++) {
    const value *v = value_of(all, given[i]);
    const output_place *place = &all->places[i];
    if (place->data && place->data != v->data) memcpy(place->data, v->data, place->bytes);
    outputs[i] = (kern_tensor){net->outputs[i].type, v->shape.rank, v->shape.dims,
                               place->data         ? place->data
                               : is_wanted(all, i) ? v->data
                                                   : NULL};
  }
  return KERN_OK;
}
