#include "agent.h"

// HotSpot lets a bit of its own show.
enum { FIELD_MODIFIERS = 0x50df };

static const char *or_none(const char *text) {
    return text == NULL ? "none" : text;
}

static unsigned digest(const unsigned char *bytes, jint length) {
    unsigned sum = 0;
    while (length-- > 0) {
        sum = sum * 31 + *bytes++;
    }
    return sum;
}

static void describe_field(jclass type, jfieldID field) {
    char *name, *signature, *generic;
    jint modifiers;
    jboolean is_synthetic;
    MUST(GetFieldName, type, field, &name, &signature, &generic);
    MUST(GetFieldModifiers, type, field, &modifiers);
    MUST(IsFieldSynthetic, type, field, &is_synthetic);
    SAY("  field %s %s %s %x %d", name, signature, or_none(generic), modifiers & FIELD_MODIFIERS, is_synthetic);
}

static void describe_method(jmethodID method) {
    char *name, *signature, *generic;
    jint modifiers, locals = -1, arguments = -1, count = 0;
    jboolean is_synthetic, is_native;
    jlocation start = -2, end = -2;
    MUST(GetMethodName, method, &name, &signature, &generic);
    MUST(GetMethodModifiers, method, &modifiers);
    MUST(IsMethodSynthetic, method, &is_synthetic);
    MUST(IsMethodNative, method, &is_native);
    SAY("  method %s %s %s %x %d %d", name, signature, or_none(generic), modifiers, is_synthetic, is_native);
    int errors[] = {
        TRY(GetMaxLocals, method, &locals), TRY(GetArgumentsSize, method, &arguments),
        TRY(GetMethodLocation, method, &start, &end)};
    SAY("    %d %d %d: %d locals, %d arguments, %ld to %ld", errors[0], errors[1], errors[2], locals, arguments, start, end);
    unsigned char *bytes = NULL;
    int error = TRY(GetBytecodes, method, &count, &bytes);
    SAY("    bytecodes %d: %d %x", error, count, digest(bytes, count));
    jvmtiLineNumberEntry *lines;
    count = 0;
    SAY("    lines %d", TRY(GetLineNumberTable, method, &count, &lines));
    for (int i = 0; i < count; i++) {
        SAY("      %ld: %d", lines[i].start_location, lines[i].line_number);
    }
    jvmtiLocalVariableEntry *all;
    count = 0;
    SAY("    variables %d", TRY(GetLocalVariableTable, method, &count, &all));
    for (jvmtiLocalVariableEntry *it = all; count-- > 0; it++) {
        SAY("      %ld+%d %d %s %s %s", it->start_location, it->length, it->slot, it->name, it->signature,
            or_none(it->generic_signature));
    }
}

JNIEXPORT void JNICALL Java_Inspection_describe(JNIEnv *jni, jclass program, jclass type) {
    char *signature, *generic, *text = NULL;
    jint status, modifiers, count = 0, minor = 0, major = 0, length = 0;
    jboolean is_interface, is_array;
    jobject loader;
    MUST(GetClassSignature, type, &signature, &generic);
    MUST(GetClassStatus, type, &status);
    MUST(GetClassModifiers, type, &modifiers);
    MUST(IsInterface, type, &is_interface);
    MUST(IsArrayClass, type, &is_array);
    MUST(GetClassLoader, type, &loader);
    // Releases differ in whether interfaces, arrays and primitive types have ACC_SUPER.
    modifiers &= is_interface || is_array || status == JVMTI_CLASS_STATUS_PRIMITIVE ? ~0x20 : ~0;
    SAY("%s %s: %d %x %d %d %d", signature, or_none(generic), status, modifiers, is_interface, is_array, loader != NULL);
    int error = TRY(GetSourceFileName, type, &text);
    SAY("  source %d: %s", error, or_none(text));
    SHOW(GetSourceDebugExtension, type, &text);
    error = TRY(GetClassVersionNumbers, type, &minor, &major);
    SAY("  version %d: %d.%d", error, major, minor);
    unsigned char *pool = NULL;
    error = TRY(GetConstantPool, type, &count, &length, &pool);
    SAY("  pool %d: %d %d %x", error, count, length, digest(pool, length));
    jclass *interfaces;
    count = 0;
    SAY("  interfaces %d", TRY(GetImplementedInterfaces, type, &count, &interfaces));
    for (int i = 0; i < count; i++) {
        MUST(GetClassSignature, interfaces[i], &signature, NULL);
        SAY("    %s", signature);
    }
    jfieldID *fields;
    count = 0;
    SAY("  fields %d", TRY(GetClassFields, type, &count, &fields));
    for (int i = 0; i < count; i++) {
        describe_field(type, fields[i]);
    }
    jmethodID *methods;
    count = 0;
    SAY("  methods %d", TRY(GetClassMethods, type, &count, &methods));
    for (int i = 0; i < count; i++) {
        describe_method(methods[i]);
    }
}

JNIEXPORT void JNICALL Java_Inspection_misuse(JNIEnv *jni, jclass program, jclass type, jclass other) {
    jint number;
    jlong size;
    jobject text = (*jni)->NewStringUTF(jni, "no class");
    jfieldID field = (*jni)->GetFieldID(jni, type, "count", "I");
    SHOW(GetClassStatus, NULL, &number);
    SHOW(GetClassStatus, text, &number);
    SHOW(GetClassStatus, type, NULL);
    SHOW(GetFieldModifiers, type, NULL, &number);
    SHOW(GetFieldModifiers, other, field, &number);
    SHOW(GetFieldModifiers, type, field, NULL);
    SHOW(GetMethodModifiers, NULL, &number);
    SHOW(GetObjectSize, NULL, &size);
    SHOW(GetObjectHashCode, NULL, &number);
}

JNIEXPORT jstring JNICALL Java_Inspection_signature(JNIEnv *jni, jclass program, jclass type) {
    char *signature;
    MUST(GetClassSignature, type, &signature, NULL);
    return (*jni)->NewStringUTF(jni, signature);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiCapabilities capabilities = {
        .can_get_bytecodes = 1, .can_get_synthetic_attribute = 1, .can_get_source_file_name = 1,
        .can_get_line_numbers = 1, .can_get_source_debug_extension = 1, .can_access_local_variables = 1,
        .can_maintain_original_method_order = 1, .can_get_constant_pool = 1};
    return start_agent(vm, capabilities, (jvmtiEventCallbacks) {0});
}
