/* Feeds bytes to each of the parser's entry points, and lays out whatever parses as a program. */
#include "control-node/parser/secrets.h"
#include "control-node/session/program.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SCOPED_ARENA(arena);
    Text text = size ? (Text){(const char *)data, size} : TEXT("");
    Error error;
    AstName name;
    AstVariables parameters;
    AstStatements statements;
    (void)!parse_name(&arena, text, &name);
    (void)!parse_parameters(&arena, text, &parameters, &error);
    sql_without_secrets(&arena, text);
    parse_expression(&arena, text, &error);
    if (!parse_batch(&arena, text, (ParseOptions){.quoted_identifier_off = size % 2}, &statements, &error))
        assert(error.number && error.line);
    for (int is_module = 0; is_module < 2; is_module++) {
        Program *program = program_compile((ProgramSource){text, .is_module = is_module}, &error);
        if (!program)
            continue;
        FOR_EACH (instruction, program->instructions) {
            assert(instruction->target <= program->instructions.count);
            assert(instruction->operation != DO_ASSIGN || instruction->variable < program->slots.count);
        }
        program_release(program);
    }
    return 0;
}
