/* Each line of a sound's window starts with its time, so that one can be picked out with grep. */
#include "cli/model/findings.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static double number_in(const cJSON *object, const char *key) {
  return cJSON_GetNumberValue(cJSON_GetObjectItem(object, key));
}
static const char *text_in(const cJSON *object, const char *key) {
  return cJSON_GetStringValue(cJSON_GetObjectItem(object, key));
}

/* For text from a file, in UTF-8. A terminal would obey its control characters, so they are spelled as in
 * JSON. */
static void print_as_text(const char *text) {
  for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
    const bool is_high_control = *at == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0;
    at += is_high_control;
    printf(is_high_control || (*at < ' ' && *at != '\t') || *at == 0x7F ? "\\u%04x" : "%c", *at);
  }
}

static void start_line(const cJSON *result) {
  if (cJSON_HasObjectItem(result, "start")) printf("%8.3f s ", number_in(result, "start"));
}

static void print_class(const cJSON *item) {
  printf(" %7.0f", number_in(item, "class"));
  if (text_in(item, "label") == NULL) return;
  fputs("  ", stdout);
  print_as_text(text_in(item, "label"));
}

static void print_heading(const cJSON *o) {
  print_as_text(text_in(o, "name"));
  fputs(": ", stdout);
  const cJSON *first = cJSON_GetObjectItem(o, "shape")->child;
  for (const cJSON *size = first; size; size = size->next)
    printf("%s%.0f", size == first ? "" : "x", size->valuedouble);
  if (first == NULL) fputs("scalar", stdout);
}

static void print_range(const cJSON *o) {
  const double least = number_in(o, "min"), most = number_in(o, "max");
  if (least == most) printf(", %.4g", most);
  if (least < most) printf(", from %.4g to %.4g", least, most);
  if (least < most && cJSON_HasObjectItem(o, "argmax")) printf(" (at %.0f)", number_in(o, "argmax"));
  if (number_in(o, "nans") > 0) printf(", %.0f NaN", number_in(o, "nans"));
}

static void print_output(const cJSON *result, const cJSON *o, const settings *s) {
  const cJSON *classes = cJSON_GetObjectItem(o, "classes"), *segments = cJSON_GetObjectItem(o, "segments"),
              *item = NULL;
  if (classes == NULL || cJSON_GetArraySize(cJSON_GetObjectItem(result, "outputs")) > 1) {
    start_line(result);
    print_heading(o);
    if (classes == NULL && segments == NULL) print_range(o);
    if (segments) fputs(", with these shares of its pixels", stdout);
    puts(strcmp(text_in(o, "kind"), "picture") == 0 && s->drawing == NULL ? "; --draw shows it as a picture"
                                                                          : "");
  }
  cJSON_ArrayForEach(item, (classes ? classes : segments)) {
    start_line(result);
    if (classes)
      printf("%10.4g", number_in(item, "score"));
    else
      printf("%9.1f%%", 100 * number_in(item, "share"));
    print_class(item);
    putchar('\n');
  }
}

static void print_detections(const cJSON *result, const cJSON *detections, const settings *s) {
  for (const cJSON *d = detections->child; d; d = d->next) {
    start_line(result);
    printf("%10.4g", number_in(d, "score"));
    print_class(d);
    printf(", x from %.4g to %.4g, y from %.4g to %.4g\n", number_in(d, "left"), number_in(d, "right"),
           number_in(d, "top"), number_in(d, "bottom"));
  }
  if (detections->child) return;
  start_line(result);
  printf("no detection has a score of %g", s->threshold);
  if (!isnan(number_in(result, "best_score")))
    printf("; the best has %.4g, which a lower --threshold shows", number_in(result, "best_score"));
  putchar('\n');
}

void print_result(const cJSON *result, const settings *s) {
  const cJSON *detections = cJSON_GetObjectItem(result, "detections");
  if (detections) print_detections(result, detections, s);
  for (const cJSON *o = cJSON_GetObjectItem(result, "outputs")->child; o; o = o->next)
    if (strcmp(text_in(o, "kind"), "detections") != 0) print_output(result, o, s);
}
