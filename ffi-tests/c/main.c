#include <arbolet.h>
#include <assert.h>
#include <string.h>

int main(void) {
    arbolet_model *model = NULL;
    assert(arbolet_model_load("absent.json", &model) == ARBOLET_STATUS_FILE_NOT_FOUND);
    assert(strstr(arbolet_last_error(), "absent.json"));
    assert(arbolet_predict_f32(model, NULL, 0, 0, NULL, NULL, 0) == ARBOLET_STATUS_NULL_POINTER);
}
