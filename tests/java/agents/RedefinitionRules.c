#include "agent.h"

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiCapabilities capabilities = {.can_redefine_classes = 1, .can_retransform_classes = 1, .can_get_line_numbers = 1};
    return start_agent(vm, capabilities, (jvmtiEventCallbacks) {0});
}

JNIEXPORT jint JNICALL Java_RedefinitionRules_redefine(JNIEnv *env, jclass own, jobjectArray classes, jobjectArray files) {
    jvmtiClassDefinition definitions[4];
    jsize count = (*env)->GetArrayLength(env, classes);
    for (jsize i = 0; i < count; i++) {
        jbyteArray file = (*env)->GetObjectArrayElement(env, files, i);
        definitions[i].klass = (*env)->GetObjectArrayElement(env, classes, i);
        definitions[i].class_byte_count = (*env)->GetArrayLength(env, file);
        definitions[i].class_bytes = (unsigned char *) (*env)->GetByteArrayElements(env, file, NULL);
    }
    return TRY(RedefineClasses, count, definitions);
}

JNIEXPORT void JNICALL Java_RedefinitionRules_passBadArguments(JNIEnv *env, jclass own, jclass array) {
    unsigned char byte = 0;
    jvmtiClassDefinition no_class = {NULL, 1, &byte}, no_bytes = {own, 1, NULL}, empty = {own, 0, &byte};
    jvmtiClassDefinition of_array = {array, 1, &byte};
    jclass null = NULL;
    SHOW(RedefineClasses, 0, &empty);
    SHOW(RedefineClasses, -1, &empty);
    SHOW(RedefineClasses, 1, NULL);
    SHOW(RedefineClasses, 1, &no_class);
    SHOW(RedefineClasses, 1, &no_bytes);
    SHOW(RedefineClasses, 1, &empty);
    SHOW(RedefineClasses, 1, &of_array);
    SHOW(RetransformClasses, 0, &own);
    SHOW(RetransformClasses, -1, &own);
    SHOW(RetransformClasses, 1, NULL);
    SHOW(RetransformClasses, 1, &null);
    SHOW(RetransformClasses, 1, &array);
    SHOW(IsModifiableClass, own, NULL);
    SHOW(IsMethodObsolete, NULL, &byte);
}

JNIEXPORT jboolean JNICALL Java_RedefinitionRules_isModifiable(JNIEnv *env, jclass own, jclass class) {
    jboolean answer;
    MUST(IsModifiableClass, class, &answer);
    return answer;
}

// Prints what is known of the frame that has called the caller of this method.
JNIEXPORT void JNICALL Java_RedefinitionRules_showFrame(JNIEnv *env, jclass own, jclass class) {
    jmethodID running, named = (*env)->GetStaticMethodID(env, class, "run", "(Ljava/lang/Runnable;)I");
    jlocation location;
    jboolean is_obsolete, is_named_obsolete;
    jint count;
    jvmtiLineNumberEntry *lines;
    MUST(GetFrameLocation, NULL, 2, &running, &location);
    MUST(IsMethodObsolete, running, &is_obsolete);
    MUST(IsMethodObsolete, named, &is_named_obsolete);
    MUST(GetLineNumberTable, named, &count, &lines);
    SAY("  frame obsolete: %d, has the method's ID: %d, method obsolete: %d, its line: %d", is_obsolete, running == named,
        is_named_obsolete, lines[0].line_number);
}

static jint seven(JNIEnv *env, jclass class) {
    return 7;
}

JNIEXPORT void JNICALL Java_RedefinitionRules_bind(JNIEnv *env, jclass own, jclass class) {
    (*env)->RegisterNatives(env, class, &(JNINativeMethod) {"bound", "()I", seven}, 1);
}
