/* Merges the moments of chunks of pixels into the tables that normalise each group of channels. */
#include <math.h>

#include "loops/channels.h"

/* The source is what `moments` wrote, and the tables are the weight and the bias. A step is a
 * group. The result is (images, 3, channels): the tables of a rescale. */
static void group_coefficients(const acl_channel_block *b) {
    const acl_channel_params *p = b->params;
    const int64_t channels = p->channels, members = channels / p->groups;
    const double share = 1 / (double)(p->pixels * members);
    for (int64_t image = b->first_image; image < b->end_image; image++) {
        for (int64_t first = b->first * members; first < b->end * members; first += members) {
            const float *chunk = (const float *)b->src + image * p->src_stride;
            const double origin = chunk[first];
            double sum = 0, squares = 0;
            for (int64_t at = 0; at < p->pixels; at += p->chunk, chunk += 3 * channels) {
                const double pixels = (double)acl_min(p->chunk, p->pixels - at);
                for (int64_t c = first; c < first + members; c++) {
                    const double shift = chunk[c] - origin, part = chunk[channels + c];
                    sum += part + pixels * shift;
                    squares += chunk[2 * channels + c] + shift * (2 * part + pixels * shift);
                }
            }
            const double drift = sum * share, variance = squares * share - drift * drift;
            const double factor = 1 / sqrt((variance < 0 ? 0 : variance) + p->epsilon);
            const float center = (float)(origin + drift);
            float *tables = (float *)b->dst + image * 3 * channels;
            for (int64_t c = first; c < first + members; c++) {
                const double scale = b->tables[0] ? factor * b->tables[0][c] : factor;
                const double bias = b->tables[1] ? b->tables[1][c] : 0;
                /* An infinite scale leaves nothing of the center's rounding to make up for. */
                const double rounding = isinf(scale) ? 0 : (origin - center + drift) * scale;
                tables[c] = center;
                tables[channels + c] = (float)scale;
                tables[2 * channels + c] = (float)(bias - rounding);
            }
        }
    }
}

ACL_TABLE(ACL_ROW(fp32, group_coefficients, group_coefficients, .cost = 12));
