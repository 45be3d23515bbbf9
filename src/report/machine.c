// The text of `devices` and `doctor`.
#include <inttypes.h>
#include <string.h>

#include "report/views.h"

static void write_devices(const struct page *page, const json_t *document) {
    page_paragraph(page, STYLE_STRONG, "", "GPUs");
    DOCUMENT_EACH (gpu, document, "devices")
        page_paragraph(page, STYLE_PLAIN, "  ",
                       "%s %" PRIu64 ": %s, %s, %" PRIu64 " multiprocessors, %.0f GiB",
                       document_get_text(gpu, "vendor"), document_get_count(gpu, "index"),
                       document_get_text(gpu, "name"), document_get_text(gpu, "arch"),
                       document_get_count(gpu, "multiprocessors"),
                       document_get_real(gpu, "memory_bytes") / (1 << 30));
    DOCUMENT_EACH (vendor, document, "absent")
        page_paragraph(page, STYLE_FAINT, "  ", "%s: none (%s)",
                       document_get_text(vendor, "vendor"), document_get_text(vendor, "reason"));
    page_paragraph(page, STYLE_STRONG, "", "\nThe emulator, with --arch");
    page_paragraph(page, STYLE_FAINT, "  ", "%-9s%-13s%5s%13s%7s", "arch", "like", "lanes",
                   "transaction", "banks");
    DOCUMENT_EACH (chip, document, "emulated")
        page_paragraph(page, STYLE_PLAIN, "  ", "%-9s%-13s%5" PRIu64 "%7" PRIu64 " bytes%7" PRIu64,
                       document_get_text(chip, "arch"), document_get_text(chip, "name"),
                       document_get_count(chip, "wave_size"),
                       document_get_count(chip, "transaction_bytes"),
                       document_get_count(chip, "banks"));
}

static void write_doctor(const struct page *page, const json_t *document) {
    page_paragraph(page, STYLE_STRONG, "", "What Kernhone %s can do here\n",
                   document_get_text(document, "version"));
    int width = 0;
    DOCUMENT_EACH (check, document, "checks") {
        int length = (int)strlen(document_get_text(check, "purpose"));
        if (length > width) width = length;
    }
    DOCUMENT_EACH (check, document, "checks") {
        bool works = document_get_flag(check, "works");
        char lead[64];
        snprintf(lead, sizeof lead, "  %-5s%-*s", works ? "yes" : "no", width + 2,
                 document_get_text(check, "purpose"));
        page_paragraph(page, works ? STYLE_GOOD : STYLE_ADVICE, lead, "%s",
                       document_get_text(check, "detail"));
    }
}

const struct view devices_view = {.text = write_devices}, doctor_view = {.text = write_doctor};
