/* Sorts texts by their bytes, which for UTF-8 is by code point. */
#ifndef FC_TEXT_ORDER_H
#define FC_TEXT_ORDER_H

#include "encode/texts.h"

/* `places` gets each text's place among the distinct ones, and `firsts` the first text at each
 * place. Both have room for all. */
fc_status fc_order_texts(fc_run *run, const fc_text *texts, int64_t count, int32_t *places,
                         int32_t *firsts, int64_t *n_distinct);

#endif
