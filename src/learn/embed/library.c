#include "learn/embed/library.h"

#include "learn/embed/names.h"
#include "learn/embed/reader.h"

static bool has_function(LLVMModuleRef module, const char *name) {
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function))
        if (LLVMGetFirstBasicBlock(function) && name_matches(name_of(function), name)) return true;
    return false;
}

KERNHONE_API const struct embed_library kernhone_private_embed_library = {
    .parse = reader_parse,
    .has_function = has_function,
    .open_vocabulary = kernhone_vocabulary__open,
    .dimension = kernhone_vocabulary__dimension,
    .free_vocabulary = kernhone_vocabulary__free,
    .embed = kernhone_embed__module,
    .count = kernhone_vectors__count,
    .values = kernhone_vectors__values,
    .name = kernhone_vectors__name,
    .symbol = kernhone_vectors__symbol,
    .add_to_corpus = corpus_add_module,
    .list_corpus = corpus_list,
    .train = corpus_train,
};
