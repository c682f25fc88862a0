#include "cli/model/drawing.h"

#include "cli/model/media.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  uint16_t rgba[RGBA];
} colour;

static void save(const char *path, picture p) {
  MEDIA(png, save_png, "writing it", path)(path, &p);
  free(p.rgba);
}

/* Hues a golden angle apart, so that neighbouring classes differ much. */
static colour colour_of_class(size_t number) {
  colour c = {{[3] = UINT8_MAX}};
  for (size_t i = 0; i < 3; i++)
    c.rgba[i] = (uint8_t)(165 + 90 * cos(2.39996 * (double)number + 2 * M_PI / 3 * (double)i));
  return c;
}

/* The picture in 8 bits, or else black of that size. */
static picture canvas(const char *path, const picture *shown, size_t height, size_t width) {
  const picture p =
      blank_picture(path, shown ? shown->height : height, shown ? shown->width : width, UINT8_MAX);
  for (size_t i = 0; i < p.height * p.width; i++) {
    for (size_t c = 0; shown && c < 3; c++)
      p.rgba[i * RGBA + c] =
          (uint16_t)((colour_on_white(shown, i, c) * UINT8_MAX + shown->white / 2) / shown->white);
    p.rgba[i * RGBA + 3] = UINT8_MAX;
  }
  return p;
}

/* ---- Boxes ---- */

static size_t within(double place, size_t end) { return (size_t)fmin(fmax(round(place), 0), (double)end); }

static void fill(const picture *p, double left, double top, double right, double bottom, colour c) {
  for (size_t y = within(top, p->height); y < within(bottom, p->height); y++)
    for (size_t x = within(left, p->width); x < within(right, p->width); x++)
      memcpy(p->rgba + (y * p->width + x) * RGBA, c.rgba, sizeof c.rgba);
}

static void write_tag(const char *path, const picture *p, const detection *d, double left, double top,
                      double scale) {
  char text[MOST_LETTERS];
  if (d->label)
    snprintf(text, sizeof text, "%.32s %.2g", d->label, d->score);
  else
    snprintf(text, sizeof text, "%zu: %.2g", d->number, d->score);
  for (char *c = text; *c; c++)
    if ((unsigned char)*c < ' ' || (unsigned char)*c > '~') *c = '?';
  lettering letters;
  MEDIA(stb, spell, "labelling its boxes", path)(text, &letters);
  fill(p, left, top, left + (double)letters.width * scale, top + LINE_HEIGHT * scale,
       colour_of_class(d->number));
  for (const stroke *s = letters.strokes; s < letters.strokes + letters.count; s++)
    fill(p, left + s->left * scale, top + s->top * scale, left + s->right * scale, top + s->bottom * scale,
         (colour){{0, 0, 0, UINT8_MAX}});
}

void draw_detections(const settings *s, const detection_list *found, const picture *shown) {
  enum { SIDE_WITHOUT_PICTURE = 512, PIXELS_FOR_EACH_SCALE = 400 };
  const picture p = canvas(s->drawing, shown, SIDE_WITHOUT_PICTURE, SIDE_WITHOUT_PICTURE);
  const double width = (double)p.width, height = (double)p.height,
               scale = ceil(fmin(width, height) / PIXELS_FOR_EACH_SCALE), line = 2 * scale;
  for (size_t i = found->count; i-- > 0;) { /* the best ends up on top */
    const detection *d = &found->items[i];
    const double left = d->left * width, top = d->top * height, right = d->right * width,
                 bottom = d->bottom * height;
    const colour c = colour_of_class(d->number);
    fill(&p, left, top, right, top + line, c);
    fill(&p, left, bottom - line, right, bottom, c);
    fill(&p, left, top, left + line, bottom, c);
    fill(&p, right - line, top, right, bottom, c);
    write_tag(s->drawing, &p, d, left, top, scale);
  }
  save(s->drawing, p);
}

/* ---- Segments and pictures ---- */

void draw_segments(const settings *s, const output *o, const picture *shown) {
  const picture p = canvas(s->drawing, shown, o->height, o->width);
  const bool is_mask = o->channels == 1 && o->name_count == 1;
  for (size_t y = 0; y < p.height; y++)
    for (size_t x = 0; x < p.width; x++) {
      const size_t row = (size_t)(((double)y + 0.5) * (double)o->height / (double)p.height),
                   column = (size_t)(((double)x + 0.5) * (double)o->width / (double)p.width),
                   number = class_of_pixel(o, row * o->width + column);
      if (number == NO_CLASS || (number == 0 && !is_mask)) continue;
      const colour c = colour_of_class(number);
      uint16_t *pixel = p.rgba + (y * p.width + x) * RGBA;
      for (size_t i = 0; i < 3; i++) pixel[i] = shown ? (uint8_t)((pixel[i] + c.rgba[i]) / 2) : c.rgba[i];
    }
  save(s->drawing, p);
}

/* The first usual range that the values mostly keep to and fill some of, or else their own. */
static value_range range_of(const output *o) {
  static const value_range usual[] = {{0, 1}, {-1, 1}, {0, UINT8_MAX}};
  for (const value_range *r = usual; r < usual + COUNT_OF(usual); r++) {
    const double slack = (r->white - r->black) / 4;
    if (o->least >= r->black - slack && o->most <= r->white + slack &&
        (r == usual || o->most > r->black + slack))
      return *r;
  }
  return (value_range){o->least, o->most};
}

void draw_picture(const settings *s, const output *o) {
  const picture p = canvas(s->drawing, NULL, o->height, o->width);
  const value_range r = range_of(o);
  for (size_t pixel = 0; pixel < o->height * o->width; pixel++)
    for (size_t i = 0; i < 3; i++) {
      const double value = pixel_value(o, pixel, o->channels == 1 ? 0 : s->is_bgr ? 2 - i : i);
      p.rgba[pixel * RGBA + i] =
          (uint8_t)within((value - r.black) / (r.white - r.black) * UINT8_MAX, UINT8_MAX);
    }
  save(s->drawing, p);
}
