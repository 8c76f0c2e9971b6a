#include "agent.h"

JNIEXPORT jobjectArray JNICALL Java_ModuleGraph_allModules(JNIEnv *jni, jclass program) {
    jint count;
    jobject *modules;
    MUST(GetAllModules, &count, &modules);
    jobjectArray array = (*jni)->NewObjectArray(jni, count, (*jni)->FindClass(jni, "java/lang/Module"), NULL);
    for (int i = 0; i < count; i++) {
        (*jni)->SetObjectArrayElement(jni, array, i, modules[i]);
    }
    return array;
}

JNIEXPORT jobject JNICALL Java_ModuleGraph_moduleOf(JNIEnv *jni, jclass program, jobject loader, jstring package) {
    jobject module = NULL;
    const char *name = (*jni)->GetStringUTFChars(jni, package, NULL);
    SHOW(GetNamedModule, loader, name, &module);
    return module;
}

JNIEXPORT void JNICALL Java_ModuleGraph_connect(JNIEnv *jni, jclass program, jobject from, jobject to, jclass service,
                                                jclass provider) {
    jboolean answer;
    SHOW(AddModuleReads, from, to);
    SHOW(AddModuleReads, NULL, to);
    SHOW(AddModuleReads, from, service);
    SHOW(AddModuleExports, from, "java.sql", to);
    SHOW(AddModuleExports, from, "no.such", to);
    SHOW(AddModuleOpens, from, "java.sql", to);
    SHOW(AddModuleOpens, from, NULL, to);
    SHOW(AddModuleUses, from, service);
    SHOW(AddModuleUses, from, NULL);
    SHOW(AddModuleUses, from, to);
    SHOW(AddModuleProvides, from, service, provider);
    SHOW(IsModifiableModule, from, &answer);
    SHOW(IsModifiableModule, service, &answer);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    return start_agent(vm, (jvmtiCapabilities) {0}, (jvmtiEventCallbacks) {0});
}
