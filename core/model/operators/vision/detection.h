/* The end of a single-shot detector: it decodes boxes, and keeps the best ones that do not overlap. */
#pragma once

#include "model/graph/graph.h"

/* The inputs are 1 x boxes x 4 or more, 1 x boxes x classes, and the anchors as boxes x 4. Anchors and the
 * offsets from them are the centre's y and x, the height and the width. The scores may start with one for the
 * background. */
enum { DETECTOR_OFFSETS, DETECTOR_SCORES, DETECTOR_ANCHORS };
/* All are floats, and 0 past the count. A box is its top, left, bottom and right. */
enum { DETECTED_BOXES, DETECTED_CLASSES, DETECTED_SCORES, DETECTED_COUNT };

typedef struct {
  int64_t classes, most_detections;
  bool is_by_class; /* only boxes of one class suppress each other. Otherwise a box counts with its best score
                     */
  int64_t most_of_a_class;         /* if it is by class */
  int64_t classes_of_a_box;        /* if not, each box is reported with so many of its best classes */
  float least_score, most_overlap; /* the second is the intersection over the union */
  float divisors[4];               /* of the offsets */
} detection_options;
extern const node_kind detection_kind;
