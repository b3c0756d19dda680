import { createContext } from "tilemul";
import { ref } from "vue";

const context = ref(await createContext());
const state = ref({ x: context.value.tensor([1, 2], [2]) });
console.log(`${await state.value.x.add(1).read()} ${context.value.info.backend}`);
