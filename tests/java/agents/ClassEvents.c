#define _GNU_SOURCE
#include "agent.h"

// `jvmti` is older, but can retransform, and so comes after this one.
static jvmtiEnv *plain;

static void JNICALL file(jvmtiEnv *env, JNIEnv *jni, jclass redefined, jobject loader, const char *name, jobject domain,
                         jint length, const unsigned char *bytes, jint *new_length, unsigned char **new_bytes) {
    if (name != NULL && strcmp(name, "java/lang/Object") == 0) {
        SAY("the first class is shown to the %s one", env == plain ? "plain" : "retransforming");
    }
    if (name != NULL ? strstr(name, "$Seen") == NULL : memmem(bytes, length, "$SeenApart", 10) == NULL) {
        return;
    }
    const unsigned char *version = memmem(bytes, length, "version ", 8);
    SAY("%s file %s: redefined %d, loader %d, domain %d, %.9s", env == plain ? "plain" : "retransforming",
        name ? name : "without a name", redefined != NULL, loader != NULL, domain != NULL,
        version ? (const char *) version : "");
    if (version != NULL) {
        MUST(Allocate, *new_length = length, new_bytes);
        memcpy(*new_bytes, bytes, length);
        (*new_bytes)[version - bytes + 8] += env == plain ? 1 : redefined ? 4 : 2;
    }
}

static void report(const char *what, jclass type) {
    char *signature;
    jint status;
    MUST(GetClassSignature, type, &signature, NULL);
    MUST(GetClassStatus, type, &status);
    if (strstr(signature, "$Seen") != NULL) {
        SAY("%s %s with status %d", what, signature, status);
    }
}

static void JNICALL loaded(jvmtiEnv *env, JNIEnv *jni, jthread thread, jclass type) {
    report("loaded", type);
}

static void JNICALL prepared(jvmtiEnv *env, JNIEnv *jni, jthread thread, jclass type) {
    report("prepared", type);
    jint count;
    jfieldID *fields;
    char *signature;
    MUST(GetClassSignature, type, &signature, NULL);
    if (strcmp(signature, "LClassEvents$SeenChild;") == 0) {
        MUST(GetClassFields, type, &count, &fields);
        SAY("its constant is %d", (*jni)->GetStaticIntField(jni, type, fields[0]));
    }
}

JNIEXPORT void JNICALL Java_ClassEvents_retransform(JNIEnv *jni, jclass program, jclass type) {
    MUST(RetransformClasses, 1, &type);
}

JNIEXPORT void JNICALL Java_ClassEvents_listKnownTo(JNIEnv *jni, jclass program, jobject loader) {
    const char *wanted[] = {"LClassEvents$SeenChild;", "[[LClassEvents$SeenChild;", "LClassEvents$SeenBase;", "[I", "I"};
    jint counts[2];
    jclass *lists[2];
    MUST(GetClassLoaderClasses, loader, &counts[0], &lists[0]);
    MUST(GetLoadedClasses, &counts[1], &lists[1]);
    for (int w = 0; w < 5; w++) {
        int found[2] = {0};
        for (int list = 0; list < 2; list++) {
            for (int i = 0; i < counts[list]; i++) {
                char *signature;
                MUST(GetClassSignature, lists[list][i], &signature, NULL);
                found[list] += strcmp(signature, wanted[w]) == 0;
            }
        }
        SAY("%s: %d in the loader, %d in all", wanted[w], found[0], found[1]);
    }
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiEventCallbacks callbacks = {.ClassFileLoadHook = file, .ClassLoad = loaded, .ClassPrepare = prepared};
    start_agent(vm, (jvmtiCapabilities) {.can_retransform_classes = 1}, callbacks);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_CLASS_LOAD, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_CLASS_PREPARE, NULL);
    (*vm)->GetEnv(vm, (void **) &plain, JVMTI_VERSION);
#ifdef JNI_VERSION_9
    jvmtiCapabilities early = {.can_generate_all_class_hook_events = 1, .can_generate_early_class_hook_events = 1};
    (*plain)->AddCapabilities(plain, &early);
#endif
    (*plain)->SetEventCallbacks(plain, &callbacks, sizeof callbacks);
    return (*plain)->SetEventNotificationMode(plain, JVMTI_ENABLE, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, NULL);
}
